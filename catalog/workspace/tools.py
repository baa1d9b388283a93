"""The workspace's tools, by the names that clients call."""

from commands import execute_command
from contents import create_file, read_file, write_file
from entries import copy, create_folder, delete, list_files, rename
from terminals import close_terminal, create_terminal, send_to_terminal

__all__ = [
    "Ping",
    "close_terminal",
    "copy",
    "create_file",
    "create_folder",
    "create_terminal",
    "delete",
    "execute_command",
    "list_files",
    "read_file",
    "rename",
    "send_to_terminal",
    "write_file",
]


def Ping(args: object) -> str:
    return "hello world"
