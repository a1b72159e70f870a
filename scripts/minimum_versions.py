"""Print the requirements in settings.ini, each pinned to the oldest version that it allows."""

from configparser import ConfigParser
from pathlib import Path


def main() -> None:
    parser = ConfigParser()
    parser.read(Path(__file__).resolve().parents[1] / "settings.ini", encoding="utf-8")
    for requirement in parser["DEFAULT"]["requirements"].split():
        lower_bound = requirement.partition(",")[0]
        print(lower_bound.replace(">=", "=="))


if __name__ == "__main__":
    main()
