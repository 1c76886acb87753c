"""Reruns the figures in docs/figures.md: all of them, or the parts named on the command line."""

import sys

import accuracy
import backbones
import clips
import live
import machines
import networks
import pages
import people
import robustness
import scale
import speed
import steps

PARTS = {
    "references": accuracy.references,
    "main-job": speed.main_job,
    "predict": speed.predict,
    "full-hd": speed.full_hd,
    "commands": speed.commands,
    "backbones": backbones.backbones,
    "devices": machines.devices,
    "cores": machines.cores,
    "actionformer": networks.actionformer,
    "shifts": scale.shifts,
    "default": accuracy.default,
    "line": people.line,
    "line-speed": people.line_speed,
    "attribution": people.attribution,
    "drawn-crowds": people.drawn_crowds,
    "fusion": accuracy.fusion,
    "steps": steps.report,
    "steps-left-out": steps.leave_one_out,
    "steps-choices": steps.cross_validate,
    "drawn-scenes": accuracy.drawn_scenes,
    "detectors": accuracy.detectors,
    "clips": clips.headline,
    "depth-cca": clips.depth_cca,
    "roc-gcn": clips.roc_gcn,
    "late-fusion": clips.late_fusion,
    "encodings": robustness.encodings,
    "kills": robustness.kills,
    "fuzz": robustness.fuzz,
    "limits": robustness.limits,
    "long-report": pages.long_report,
    "watch": live.watch,
    "camera-cost": live.camera_cost,
    "install": speed.install,
}

if unknown := set(sys.argv[1:]) - set(PARTS):
    sys.exit(f"No such part: {', '.join(unknown)}. Choose from {', '.join(PARTS)}.")
for name in sys.argv[1:] or PARTS:
    print(f"# {name}\n", flush=True)
    PARTS[name]()
