"""Answers "why did it crash?": holds the known messages of a log against the generated code.

`readers/crash_logs` has recognised the messages. This runs after linting, so that it can name findings too.

    explain       picks the messages that matter, words them, and says how to bring the code where it is missing
    code          reads the linted wrappers again, but only those that a message leads to
    asserts       for a failed assert: its kernel, its operator, its limit, and the inputs that it tests
    suspects      for the other messages: the findings, kernels and calls that could be at fault
    origins       follows a tensor's values back through the wrapper's launches and calls
    kernel_flow   follows a value back to the loads of its kernel

Following values goes by the text alone, and may name too much. No verdict rests on it.
"""
