"""Small files in other tools' formats, written from their specifications. They all hold the same two things."""

import json

import h5py
import numpy as np
import openpyxl

from halfseen.core.layouts import LAYOUTS

FPS = 10
ACTIONS = [["cam", 1.0, 2.0, "lift"], ["cam", 3.0, 3.5, "drop"]]
# Two people, who walk towards each other in six frames.
KEYPOINTS = np.random.default_rng(0).uniform(10, 60, (1, 2, 17, 2)) + np.array([[0, 0], [300, 0]])[:, None]
KEYPOINTS = (KEYPOINTS + np.arange(6)[:, None, None, None] * np.array([[4, 0], [-4, 0]])[:, None]).round(2)
NAMES = LAYOUTS["coco17"]


def write_labels(folder):
    """Returns the files."""
    folder.mkdir(parents=True, exist_ok=True)
    per_frame = ["NA"] * 10 + ["lift"] * 10 + ["NA"] * 10 + ["drop"] * 5
    events = [[t + 5, "", label, "", ""] for _, *times, label in ACTIONS for t in times]
    observation = {"file": {"1": ["C:\\films\\cam.mp4"]}, "time offset": 5, "events": events}
    ethogram = {x: {"code": x, "type": "State event"} for x in ("lift", "drop")}
    ranges = [
        {"value": {"ranges": [{"start": s * FPS + 1, "end": e * FPS}], "timelinelabels": [x]}} for _, s, e, x in ACTIONS
    ]
    via = {
        "attribute": {"1": {"options": {"0": "lift", "1": "drop"}}},
        "file": {"7": {"fname": "cam.mp4"}},
        "view": {"2": {"fid_list": [7]}},
        "metadata": {f"2_{n}": {"vid": "2", "z": row[1:3], "av": {"1": str(n)}} for n, row in enumerate(ACTIONS)},
    }
    slots = "".join(f'<TIME_SLOT TIME_SLOT_ID="t{t}" TIME_VALUE="{t * 1000 - 500:.0f}"/>' for t in (1.0, 2.0, 3.0, 3.5))
    tiers = "".join(
        f'<TIER TIER_ID="{x}"><ANNOTATION><ALIGNABLE_ANNOTATION TIME_SLOT_REF1="t{s}" TIME_SLOT_REF2="t{e}">'
        "<ANNOTATION_VALUE/></ALIGNABLE_ANNOTATION></ANNOTATION></TIER>"
        for _, s, e, x in ACTIONS
    )
    texts = {
        "table.csv": "video,start,end,label\ncam,1,0:02,lift\ncam,3,3.5,drop\n",
        "frames.csv": "video,start_frame,end_frame,label\ncam,10,20,lift\ncam,30,35,drop\n",
        "each-frame.csv": "video,frame,label\n" + "".join(f"cam,{n},{x}\n" for n, x in enumerate(per_frame)),
        "cam.txt": "\n".join(per_frame),
        "presses.csv": "video,time,label,status\n"
        + "".join(f"cam,{s},{x},start\ncam,{e},{x},stop\n" for _, s, e, x in ACTIONS),
        "samples.csv": "video,time,label\n" + "".join(f"cam,{n / FPS},{x}\n" for n, x in enumerate(per_frame)),
        "flags.csv": "video,lift,drop\n" + "".join(f"cam,{x == 'lift':d},{x == 'drop':d}\n" for x in per_frame),
        "timecodes.csv": "video,start,end,label\ncam,0:00:01:00,0:00:02:00,lift\ncam,0:00:03:00,0:00:03:05,drop\n",
        "cam.mp4.txt": "Caltech Behavior Annotator - Annotation File\n\nConfiguration file:\nother o\nlift l\ndrop d\n"
        "\nS1: start    end     type\n-----\n 1 10 other\n 11 20 lift\n 21 30 other\n 31 35 drop\n",
        "cvat.xml": "<annotations><meta><task><source>cam.mp4</source></task></meta>"
        + "".join(
            f'<track label="{x}"><box frame="{s * FPS:.0f}"/><box frame="{e * FPS:.0f}" outside="1"/></track>'
            for _, s, e, x in ACTIONS
        )
        + "</annotations>",
        "studio-min.json": json.dumps([{"video": "cam.mp4", "id": 1, "steps": [one["value"] for one in ranges]}]),
        "thumos.txt": "cam  1.0 2.0 lift\ncam  3.0 3.5 drop\n",
        "project.boris": json.dumps({"behaviors_conf": ethogram, "observations": {"one": observation}}),
        "boris8.csv": "Observation id,Source,Time offset (s),Media duration (s),Subject,Behavior,Behavior type,Time\n"
        + "".join(
            f"one,player #1:first.mp4;cam.mp4,0,100.0;9.0,,{x},{kind},{100 + t}\n"
            for _, *times, x in ACTIONS
            for kind, t in zip(("START", "STOP"), times, strict=True)
        ),
        "studio.json": json.dumps(
            [{"data": {"video": "/data/upload/3/1a2b3c4d-cam.mp4"}, "annotations": [{"result": ranges}]}]
        ),
        "via.json": json.dumps(via),
        "via.csv": "# Exported using VGG Image Annotator\n"
        "# CSV_HEADER = metadata_id,file_list,temporal_segment_start,temporal_segment_end,metadata\n"
        + "".join(f'"1_a","[""cam.mp4""]",{s},{e},"{{""ACT"":""{x}""}}"\n' for _, s, e, x in ACTIONS),
        "anet.json": json.dumps({"results": {"cam": [{"label": x, "segment": [s, e]} for _, s, e, x in ACTIONS]}}),
        "coded.eaf": '<ANNOTATION_DOCUMENT><HEADER TIME_UNITS="milliseconds"><MEDIA_DESCRIPTOR TIME_ORIGIN="500" '
        f'MEDIA_URL="file:///films/cam.mp4"/></HEADER><TIME_ORDER>{slots}</TIME_ORDER>{tiers}</ANNOTATION_DOCUMENT>',
        "cam.vtt": "WEBVTT\n\n1\n00:01.000 --> 00:02.000\n<b>lift</b>\n\n00:00:03.000 --> 00:00:03.500 line:0\ndrop\n",
    }
    for name, text in texts.items():
        (folder / name).write_text(text)
    workbook = openpyxl.Workbook()
    for row in [["Line 3"], [], ["File", "Begin", "Finish", "Action"], *ACTIONS]:
        workbook.active.append(row)
    workbook.save(folder / "sheet.xlsx")
    return sorted(folder.iterdir())


def write_poses(folder):
    """Returns the files. Where a format has no identities, the two people change places from frame to frame."""
    folder.mkdir(parents=True, exist_ok=True)
    triples = np.concatenate([KEYPOINTS, np.full((6, 2, 17, 1), 0.5)], -1)
    frames = [(n, people[:: 1 - 2 * (n % 2)]) for n, people in enumerate(triples)]
    found = [{"image_id": n, "keypoints": one.ravel().tolist()} for n, people in frames for one in people]
    instances = [
        {
            "frame_id": n,
            "instances": [{"keypoints": one[:, :2].tolist(), "keypoint_scores": [0.5] * 17} for one in people],
        }
        for n, people in frames
    ]
    images = [{"id": n, "file_name": f"frame{n}.jpg"} for n in range(6)]
    documents = {
        "alphapose.json": [{**one, "image_id": f"{one['image_id']}.jpg", "idx": [0.0]} for one in found],
        "coco.json": {"images": images, "annotations": found, "categories": [{"keypoints": NAMES}]},
        "mmpose.json": instances,
        **{
            f"openpose/cam_{n:012}_keypoints.json": {
                "people": [{"pose_keypoints_2d": x.ravel().tolist()} for x in people]
            }
            for n, people in frames
        },
    }
    (folder / "openpose").mkdir(exist_ok=True)
    for name, document in documents.items():
        (folder / name).write_text(json.dumps(document))
    columns = [("net", who, joint, c) for who in "ab" for joint in NAMES for c in ("x", "y", "likelihood")]
    rows = [
        [title, *cells]
        for title, cells in zip(
            ["scorer", "individuals", "bodyparts", "coords"], zip(*columns, strict=True), strict=True
        )
    ]
    rows += [[n, *people.ravel()] for n, people in enumerate(triples)]
    (folder / "camDLC_resnet50.csv").write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
    np.savez(folder / "pyskl.npz", keypoint=KEYPOINTS.swapaxes(0, 1), keypoint_score=triples[..., 2].swapaxes(0, 1))
    with h5py.File(folder / "cam.analysis.h5", "w") as file:
        file["tracks"], file["point_scores"] = KEYPOINTS.transpose(1, 3, 2, 0), triples[..., 2].transpose(1, 2, 0)
        file["node_names"] = np.array(NAMES, "S")
    return sorted(folder.iterdir())


def write_ntu(path, frames=3):
    joints = "".join(f"{j / 10} 0.5 3 0 0 0 0 0 0 0 0 {2 - j % 3}\n" for j in range(25))
    body = "{} 0 1 1 1 1 0 0.1 0.2 2\n25\n" + joints
    path.write_text(
        f"{frames + 1}\n0\n" + f"2\n{body.format(72057594037931101)}{body.format(72057594037931102)}" * frames
    )
    return path
