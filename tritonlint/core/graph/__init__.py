"""The program that a front end builds: sizes, storages, views, kernels and events. It knows no syntax."""
