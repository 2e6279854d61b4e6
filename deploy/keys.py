"""Make a deployment's keys: `python deploy/keys.py FILE`. It needs nothing installed."""

import argparse
import os
import secrets
import sys
from pathlib import Path


def new_keys(with_stores: bool) -> dict[str, str]:
    keys = {
        "SHOKADO_API_KEYS": f"{secrets.token_hex(24)}:admin",
        "SHOKADO_SERVICE_SECRET": secrets.token_hex(32),
    }
    stores = ("POSTGRES_PASSWORD", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")
    return keys | {name: secrets.token_hex(16) for name in stores if with_stores}


def main() -> None:
    parser = argparse.ArgumentParser(description="Write new keys to a dotenv file.")
    parser.add_argument("file", type=Path)
    parser.add_argument("--stores", action="store_true", help="also for compose's own stores")
    asked = parser.parse_args()
    keys = new_keys(asked.stores)
    try:
        # Never over an earlier file: tasks and files belong to the key that sent them.
        descriptor = os.open(asked.file, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    except OSError as error:
        sys.exit(f"Cannot create {asked.file}: {error.strerror}. Name a new file.")
    with os.fdopen(descriptor, "w") as file:
        file.writelines(f"{name}={value}\n" for name, value in keys.items())
    print(f"Wrote {asked.file}. The API key is SHOKADO_API_KEYS there, less `:admin`.")


if __name__ == "__main__":
    main()
