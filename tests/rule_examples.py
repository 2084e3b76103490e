"""The examples on a rule's page: a faulty module, and a diff that fixes it."""

import re

from tritonlint.report.pages import rule_page


def code_block(rule, language):
    return re.search(rf"^```{language}\n(.*?)^```", rule_page(rule), re.M | re.S)[1]


def faulty_example(rule):
    return code_block(rule, "python")


def fixed_example(rule):
    """Apply the page's diff, whose hunks are separated by blank lines, to its faulty module."""
    source = re.sub(r"  # expect:.*", "", faulty_example(rule))
    for hunk in code_block(rule, "diff").split("\n\n"):
        before, after = ("".join(f"{line[1:]}\n" for line in hunk.splitlines() if line[0] != sign) for sign in "+-")
        assert source.count(before) == 1
        source = source.replace(before, after)
    return source
