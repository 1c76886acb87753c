"""Draws the worker in a workshop, behind a cart that goes by."""

from pathlib import Path

import cv2
import numpy as np

from halfseen.core.streams import Poses
from halfseen.demo.worker import SKELETON, TIMELINE, perform
from halfseen.formats.video import write_video

WIDTH_PX = 480
HEIGHT_PX = 360
CART_PX = 120
CART_TOP_PX = 150
CART_SPEED_PX_S = 65
SKINS = ((224, 178, 148), (190, 135, 100), (140, 96, 70))
FIXED_POINT = 4  # OpenCV draws between pixels when given this many fractional bits


def draw_video(path: Path, seed: int, rounds: int = 2) -> tuple[Poses, list[tuple[float, float, str]]]:
    """Write a video. Returns the drawing's own poses, unseen behind the cart, and its actions."""
    rng = np.random.default_rng(seed)
    performance = perform(rng, WIDTH_PX, HEIGHT_PX, rounds)
    room = _room()
    colours = {"skin": SKINS[seed % len(SKINS)], "shirt": tuple(rng.integers(30, 190, 3).tolist())}
    keypoints = performance.poses.keypoints
    travel_px = CART_SPEED_PX_S * TIMELINE.to_seconds(np.arange(len(keypoints))) + rng.uniform(0, 100)
    cart_px = travel_px % (WIDTH_PX + 2 * CART_PX) - CART_PX

    def picture(joints: np.ndarray, left_px: float) -> np.ndarray:
        canvas = room.copy()
        draw_worker(canvas, dict(zip(SKELETON.joints, joints[0], strict=True)), performance.height_px, **colours)
        _draw_cart(canvas, round(left_px))
        return canvas

    write_video(path, map(picture, keypoints, cart_px), round(TIMELINE.rate_hz))
    across = keypoints[..., 0] - cart_px[:, None, None]
    hidden = (across > 0) & (across < CART_PX) & (keypoints[..., 1] > CART_TOP_PX)
    return performance.poses.keeping(~hidden), performance.actions


def _room() -> np.ndarray:
    room = np.full((HEIGHT_PX, WIDTH_PX, 3), (222, 224, 220), np.uint8)
    room[290:] = (150, 148, 142)
    for top in (90, 160, 230):
        cv2.rectangle(room, (10, top), (85, top + 6), (120, 90, 60), -1)
        cv2.rectangle(room, (18 + top // 8, top - 26), (48 + top // 8, top), (70, 110, 160), -1)
    cv2.rectangle(room, (390, 60), (465, 150), (190, 215, 235), -1)
    return room


def draw_worker(
    canvas: np.ndarray, at: dict[str, np.ndarray], height_px: float, skin: tuple[int, ...], shirt: tuple[int, ...]
) -> None:
    def fixed(point: np.ndarray) -> list[int]:
        return list(np.rint(point * 2**FIXED_POINT).astype(int).tolist())

    def stroke(start: np.ndarray, end: np.ndarray, colour: tuple[int, ...], width: float) -> None:
        cv2.line(canvas, fixed(start), fixed(end), colour, max(1, round(width * height_px)), cv2.LINE_AA, FIXED_POINT)

    def face(x: float, y: float) -> np.ndarray:
        return np.asarray(at["nose"] + height_px * np.array([x, y]))

    trousers = (45, 55, 85)
    dark = (35, 28, 25)
    sleeve = tuple(round(0.8 * value) for value in shirt)
    for side in ("left", "right"):
        stroke(at[f"{side}_hip"], at[f"{side}_knee"], trousers, 0.09)
        stroke(at[f"{side}_knee"], at[f"{side}_ankle"], trousers, 0.07)
        stroke(at[f"{side}_ankle"] + (-3, 6), at[f"{side}_ankle"] + (3, 6), dark, 0.05)
    stroke(face(0, 0), face(0, 0.09), skin, 0.05)
    torso = [at[name] for name in ("left_shoulder", "left_hip", "right_hip", "right_shoulder")]
    cv2.fillConvexPoly(canvas, np.array([fixed(corner) for corner in torso]), shirt, cv2.LINE_AA, FIXED_POINT)
    for corner, following in zip(torso, np.roll(torso, 1, 0), strict=True):
        stroke(corner, following, shirt, 0.055)
    stroke(face(0, -0.04), face(0, -0.03), dark, 0.115)
    stroke(face(0, -0.012), face(0, 0.012), skin, 0.098)
    stroke(face(-0.014, 0.028), face(0.014, 0.028), (150, 60, 60), 0.006)
    stroke(face(-0.004, 0.006), face(0.004, 0.006), tuple(round(0.75 * value) for value in skin), 0.006)
    for side in ("left", "right"):
        stroke(at[f"{side}_eye"], at[f"{side}_eye"], dark, 0.013)
        elbow = at[f"{side}_elbow"]
        wrist = at[f"{side}_wrist"]
        stroke(elbow, wrist, skin, 0.04)
        stroke(wrist + 0.1 * (wrist - elbow), wrist + 0.3 * (wrist - elbow), skin, 0.047)
        stroke(at[f"{side}_shoulder"], elbow, sleeve, 0.058)


def _draw_cart(canvas: np.ndarray, left_px: int) -> None:
    for top in range(CART_TOP_PX, 330, 60):
        corners = (left_px, top), (left_px + CART_PX, top + 60)
        cv2.rectangle(canvas, *corners, (196, 154, 96), -1)
        cv2.rectangle(canvas, *corners, (130, 96, 52), 2)
    for wheel_px in (20, CART_PX - 20):
        cv2.circle(canvas, (left_px + wheel_px, 342), 13, (40, 40, 40), -1, cv2.LINE_AA)
