"""The nearest that plain pandas comes to `formsel.check`. As a script: FILE.csv"""

import json
import sys

import pandas as pd


def audit(frame):
    frame.corrwith(frame["y"], numeric_only=True)  # how one would look for a copy of the response
    return {"distinct": frame.nunique().tolist(), "gaps": frame.isna().sum().tolist()}


if __name__ == "__main__":
    print(json.dumps(audit(pd.read_csv(sys.argv[1]))))
