"""Times langextract's aligner on a file that the `evidence-speed` benchmark wrote: {source, values}."""

import argparse
import json
import time
from pathlib import Path

from langextract.data import Extraction
from langextract.resolver import Resolver


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("file", type=Path)
    job = json.loads(parser.parse_args().file.read_text())
    extractions = [Extraction(extraction_class="value", extraction_text=value) for value in job["values"]]

    start = time.process_time()
    aligned = list(Resolver().align(extractions, job["source"], token_offset=0, char_offset=0))
    seconds = time.process_time() - start

    found = sum(extraction.char_interval is not None for extraction in aligned)
    print(f"{found} of {len(extractions)} values found in {seconds:.1f} s of CPU, tokenising included")


if __name__ == "__main__":
    main()
