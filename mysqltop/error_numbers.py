"""The server's error numbers, by what they mean to us. Unlike messages, they are never translated."""

GLOBAL_PRIVILEGE_DENIED = 1227
DENIED = frozenset({GLOBAL_PRIVILEGE_DENIED, 1044, 1142, 1143})
"""The account lacks a privilege."""
NO_SUCH_TABLE = frozenset({1049, 1146})
UNSUPPORTED = NO_SUCH_TABLE | frozenset({1046, 1054, 1064, 1109, 1193, 1235, 1286, 1305})
"""The statement is for another version or edition."""
INTERRUPTED = frozenset({1205, 1317, 1969, 3024})
"""The statement was killed, or ran into one of our time limits."""
NO_SUCH_SESSION = 1094

LIMIT_REACHED = frozenset({1040, 1203, 1226})
"""max_connections, max_user_connections, or one of the account's resource limits."""
PASSWORD_EXPIRED = frozenset({1820, 1862})
OFFLINE_MODE = frozenset({3032})
LOGIN_REFUSED = frozenset({1045, 1129, 1130, 1698, 3118, 3159, 3955, 4151})
"""A wrong password, a blocked or unknown host, a locked account, or a transport that is not allowed."""
