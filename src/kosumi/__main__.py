"""`python -m kosumi`"""

from kosumi.cli.main import main

if __name__ == "__main__":
    main()
