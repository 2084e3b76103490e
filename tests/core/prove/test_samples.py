"""A sample meets every fact, so no goal that has a proof is dropped."""

from tritonlint.core.prove.samples import Known, Samples

A, B, C = 0, 1, 2


def free(low, high, *facts, example=None):
    return Known((low, high), facts, (), is_free=True, example=example)


def samples_of(atoms):
    samples = Samples()
    for number, known in atoms.items():
        samples.add(number, known)
    return [dict(items) for items in dict.fromkeys(tuple(point.items()) for point in samples.points.values())]


def test_each_free_atom_is_once_as_large_as_the_facts_allow():
    product_is_capped = {(): 100, (B, A): -1}
    atoms = {A: free(2, 50), B: free(2, 50, product_is_capped)}
    assert samples_of(atoms) == [{A: 2, B: 2}, {A: 50, B: 2}, {A: 2, B: 50}]


def test_a_quotient_and_an_extreme_follow_from_lower_atoms():
    a_by_8 = Known((0, 100), ({(A,): 1, (B,): -8}, {(): 7, (A,): -1, (B,): 8}), (), is_free=False)
    at_least_3 = Known((0, 100), ({(C,): 1, (B,): -1}, {(C,): 1, (): -3}), ({(B,): 1}, {(): 3}), is_free=False)
    assert samples_of({A: free(9, 63), B: a_by_8, C: at_least_3}) == [{A: 9, B: 1, C: 3}, {A: 63, B: 7, C: 7}]


def test_values_that_break_a_fact_are_no_sample():
    square_is_capped = {(): 100, (A, A): -1}
    assert samples_of({A: free(2, 50, square_is_capped)}) == [{A: 2}]


def test_the_example_is_a_sample_where_an_equality_leaves_no_other():
    is_35 = {(): 35, (B, A): -1}, {(): -35, (B, A): 1}
    assert samples_of({A: free(2, 17, example=5), B: free(2, 17, *is_35, example=7)})[0] == {A: 5, B: 7}
