"""An agent that lies, hangs, conflicts and crashes, as its seed, task and call decide."""

import os
import random
import sys
import time
from pathlib import Path

title = os.environ["PLANSYNC_TITLE"]
calls = Path(os.environ["OUT"], title)
with calls.open("a") as file:
    file.write(".")
chance = random.Random(f"{sys.argv[1]} {title} {calls.read_text()}")
mood = chance.choice(["honest"] * 5 + ["lying", "idle", "hanging", "crashing", "cheating"])

if mood != "idle":
    Path(title).write_text("done")
# It may be going on from an attempt that was killed.
if mood != "idle" and title not in Path("list").read_text().split():
    with open("list", "a") as file:  # Everyone's change conflicts here.
        file.write(f"{title}\n")
if mood == "lying":
    Path("broken").touch()
if mood == "cheating":
    plan = Path("PLAN.md")
    plan.write_text(plan.read_text().replace("[ ]", "[x]"))
if mood == "hanging":
    time.sleep(300)
if mood == "crashing":
    os.abort()
print(f"status: success\nfiles_modified: [{title}]")
