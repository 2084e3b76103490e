"""Turns files into a report. It runs the rules and counts their verdicts, and knows none of them by name.

A file holds **documents**, such as the several wrappers in one log. A front end makes **programs** of a document: a
graph with its kernels, or a kernel alone. What one program yields is a **part** of the report.

    run             finds the files, and spreads them over processes (`parallel`)
    files           lints one file, through the `result_cache`
    document        lints one document, program by program
    analysis        judges one kernel at one launch, at its example and at all admitted sizes
    refine          judges a launch again, with what the rest of the graph tells of its arguments
    whole_program   runs the rules about the flow of data, also at `other_sizes`
    findings        places issues, `merging` them by root cause; `model_lines` adds the line of the user's model
    parts           adds the parts up, counting a kernel that stands in several files once
    logs            follows tracebacks to more files, and has `crashes` explain their messages

`bounds` serves the command of that name. It and `exported` ask `safe_sizes` how large a size may grow.
"""
