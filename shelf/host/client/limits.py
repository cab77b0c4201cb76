"""How much a server may send. docs/limits.md says what happens past each limit."""

MAX_PAGES = 1_000
MAX_ENTRIES = 20_000  # of one kind, such as tools
MAX_SCHEMA_DEPTH = 32
MAX_SCHEMA_PARTS = 5_000
MAX_DESCRIPTION_CHARS = 20_000

MAX_RESULT_CHARS = 100_000
MAX_RESULT_FILES = 20
MAX_FILE_CHARS = 5 * 2**20  # of base64, which is how the Messages API counts an image
MAX_ALL_FILES_CHARS = 15 * 2**20  # one result must leave room in a request for the rest
MAX_IMAGE_PIXELS = 8_000  # on either side

MAX_MESSAGE_BYTES = 64 * 2**20
STDERR_TAIL_BYTES = 16_384
