"""Predict with an exported model, without Crypsis: python onnx_predict.py MODEL.onnx PHOTO MASK.png"""

import json
import os
import sys

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import cv2
import numpy as np
import onnxruntime
from PIL import Image


def logits_and_score(
    session: onnxruntime.InferenceSession, rgb: np.ndarray, how: dict, step: int = 1
) -> tuple[np.ndarray, float]:
    size, (height, width) = how["size"], rgb.shape[:2]
    if how["resize"] == "area":
        small = cv2.resize(rgb, (min(width, size), min(height, size)), interpolation=cv2.INTER_AREA)
        small = cv2.resize(small, (size, size), interpolation=cv2.INTER_CUBIC)
    elif how["resize"] == "antialiased":
        small = np.asarray(Image.fromarray(rgb).resize((size, size), Image.Resampling.BILINEAR))
    else:
        small = cv2.resize(rgb.astype(np.float32), (size, size))
    image = ((small[:, ::step] / how["scale"] - how["mean"]) / how["std"]).transpose(2, 0, 1)[None].astype(np.float32)
    logits, score = session.run(["logits", "score"], {"image": image})
    return logits[0, 0], float(score[0])


def predict(model: str, rgb: np.ndarray) -> tuple[np.ndarray, float]:
    """The mask and the presence score of an H×W×3 uint8 photo."""
    session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
    about = json.loads(session.get_modelmeta().custom_metadata_map["crypsis"])
    first, score = logits_and_score(session, rgb, about["preprocessing"])
    second = None
    if (look := about["second_look"]) and first.max() >= look["min_peak"]:
        box = np.array(cv2.boundingRect(np.uint8(first > min(0, first.max() - look["peak_drop"])))) / len(first)
        centre, side = box[:2] + box[2:] / 2, np.maximum(box[2:] * (1 + 2 * look["margin"]), look["min_side"])
        corners = np.clip([centre - side / 2, centre + side / 2], 0, 1)
        (x0, y0), (x1, y1) = np.rint(corners * rgb.shape[1::-1]).astype(int)
        second = logits_and_score(session, rgb[y0:y1, x0:x1], about["preprocessing"], step=-1)[0][:, ::-1]

    def blended(size: tuple[int, ...]) -> np.ndarray:
        logits = cv2.resize(first, size)
        if second is not None:
            (x0, y0), (x1, y1) = np.rint(corners * size).astype(int)
            logits[y0:y1, x0:x1] += look["share"] * (cv2.resize(second, (x1 - x0, y1 - y0)) - logits[y0:y1, x0:x1])
        return logits

    if support := about["map_support"]:
        odds = np.exp(np.clip(float(blended(first.shape).max()), *support["peak_range"]) - support["neutral_peak"])
        score = score * odds / (score * odds + 1 - score)
    return (blended(rgb.shape[1::-1]) > 0) & (score >= about["threshold"]), score


if __name__ == "__main__":
    mask, score = predict(sys.argv[1], cv2.imread(sys.argv[2], cv2.IMREAD_COLOR_RGB))
    cv2.imwrite(sys.argv[3], np.uint8(mask) * 255)
    print(score)
