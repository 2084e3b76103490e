"""Chooses the dynamic sizes at which a program is checked, and names them in the user's words.

- A **symbol** is a dynamic size, such as `s0`. Its **example** is the value that the program was compiled with. A
  symbol that comes from data, such as `u0`, has none.
- **Guards** are the conditions on the symbols under which torch runs the compiled code again. A wrapper has one set
  for each of its cache **entries**, and a size is **admitted** if some entry's guards hold.
- A **scenario** is a set of sizes that is judged in one go: some symbols are free, within conditions.

`scenarios` picks the scenarios of a launch, and `conditions` builds them. `questions` handles `--size`, and `names`
says which dimension of which input a symbol is.
"""
