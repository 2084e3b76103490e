"""Factorizations, solvers and Fourier transforms. Only their effects on memory are modelled."""

from __future__ import annotations

from tritonlint.core.aten.row import Row

ROWS = [
    Row("cholesky_inverse", "self, bool upper=False"),
    Row("cholesky_solve", "self, input2, bool upper=False"),
    Row("geqrf", "self", out="a tau"),
    Row("ormqr", "self, input2, input3, bool left=True, bool transpose=False"),
    Row("triangular_solve", "self, A, bool upper=True, bool transpose=False, bool unitriangular=False", out="X M"),
    Row("lu_unpack", "LU_data, LU_pivots, bool unpack_data=True, bool unpack_pivots=True", out="P L U"),
    Row("_linalg_det", "A", out="result LU pivots"),
    Row("_linalg_eigh", "A, str UPLO='L', bool compute_v=True", out="eigenvalues eigenvectors"),
    Row("_linalg_eigvals linalg_eig linalg_matrix_exp linalg_matrix_sqrth", "self"),
    Row("_linalg_slogdet", "A", out="sign logabsdet LU pivots"),
    Row("_linalg_solve_ex", "A, B, *, bool left=True, bool check_errors=False", out="result LU pivots info"),
    Row("_linalg_svd", "A, bool full_matrices=False, bool compute_uv=True, *, str driver=None", out="U S Vh"),
    Row("linalg_cholesky_ex", "self, *, bool upper=False, bool check_errors=False", out="L info"),
    Row("linalg_cross", "self, other, *, int dim=-1"),
    Row("linalg_householder_product", "input, tau"),
    Row("linalg_inv_ex", "A, *, bool check_errors=False", out="inverse info"),
    Row("linalg_ldl_factor_ex", "self, *, bool hermitian=False, bool check_errors=False", out="LD pivots info"),
    Row("linalg_ldl_solve", "LD, pivots, B, *, bool hermitian=False"),
    Row("linalg_lstsq", "self, b, float rcond=None, *, str driver=None"),
    Row("linalg_lu", "A, *, bool pivot=True", out="P L U"),
    Row("linalg_lu_factor_ex", "A, *, bool pivot=True, bool check_errors=False", out="LU pivots info"),
    Row("linalg_lu_solve", "LU, pivots, B, *, bool left=True, bool adjoint=False"),
    Row("linalg_pinv.atol_rtol_tensor", "self, *, atol=None, rtol=None, bool hermitian=False"),
    Row("linalg_polar", "A", out="U H"),
    Row("linalg_qr", "A, str mode='reduced'", out="Q R"),
    Row("linalg_solve_triangular", "self, B, *, bool upper, bool left=True, bool unitriangular=False"),

    Row("_fft_c2c", "self, int[] dim, int normalization, bool forward"),
    Row("_fft_c2r", "self, int[] dim, int normalization, int last_dim_size"),
    Row("_fft_r2c", "self, int[] dim, int normalization, bool onesided"),
]  # fmt: skip
