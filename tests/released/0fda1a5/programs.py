import torch


def program_static():
    torch.compile(lambda x: x.roll(5, 1))(torch.ones(20, 30, device="cuda"))


def program_dynamic():
    torch.compile(lambda x: x.sin() * 2, dynamic=True)(torch.ones(20, 30, device="cuda"))


def program_broken():
    raise ValueError("this program does not compile")
