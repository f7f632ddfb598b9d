"""Usage: python -m generator OPENAPI_JSON FOLDER"""

import json
import sys
from pathlib import Path

from generator import python, typescript
from generator.document import read

NOTICE = "Written by scripts/generate-clients from the OpenAPI document. Do not edit."

source, folder = map(Path, sys.argv[1:])
types, methods = read(json.loads(source.read_text(encoding="utf-8")))
files = {
    "python/src/hookstep/models.py": f"# {NOTICE}\n{python.models(types)}",
    "python/src/hookstep/_operations.py": f"# {NOTICE}\n{python.operations(methods)}",
    "typescript/src/models.ts": f"// {NOTICE}\n\n{typescript.models(types)}",
    "typescript/src/operations.ts": f"// {NOTICE}\n\n{typescript.operations(methods)}",
}
for name, text in files.items():
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / name).write_text(text, encoding="utf-8")
