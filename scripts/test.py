"""Run the tests in .venv, which is made first if need be. Arguments go to pytest."""

import sys

from install import install_library, run

if __name__ == "__main__":
    install_library()
    run("-m", "pytest", *sys.argv[1:])
