"""How much input is read. Each limit is far above real output; docs/reference/input.md lists them."""

MAX_MODULE_CHARACTERS = 32 << 20
MAX_MODULE_LINES = 500_000
MAX_LINE_CHARACTERS = 4 << 20
MAX_PREFIX_CHARACTERS = 1000

# Ranks and workers that are in the middle of printing a module, and the memory that their lines may take.
MAX_OPEN_STREAMS = 1024
MAX_WAITING_GRAPHS = 64  # compilations that have printed a graph, and not yet its module
MAX_BUFFERED_BYTES = 192 << 20

MAX_RECORD_BYTES = 8 << 20

MAX_GUARD_FILE_BYTES = 64 << 20
MAX_GUARD_OPCODES = 2_000_000
MAX_GUARD_CHARACTERS = 1 << 20

MAX_ARCHIVE_DIRECTORY_BYTES = 16 << 20
MAX_ARCHIVED_CODE_BYTES = 512 << 20  # in one package or artifact
MAX_ARTIFACT_OPCODES = 10_000_000

# A gzip file is unpacked up to the larger of these: so many bytes, or so many times its own size.
ALWAYS_UNPACKED_BYTES = 8 << 20
MAX_COMPRESSION_RATIO = 200
# How far a pickle or an archive is searched for generated code.
MAX_SEARCHED_BYTES = 16 << 20
MAX_GRAPH_CHARACTERS = 32 << 20
MAX_MENTIONED_FILES = 100
