"""What a cell showed, as notebook outputs: only text and PNG pictures, within limits."""

import base64
import binascii
from typing import Any

from floatlab.sandbox.limits import IMAGE_BYTES, OUTPUT_CHARACTERS

Output = dict[str, Any]
PNG = b"\x89PNG\r\n\x1a\n"
MAX_OUTPUTS = 30


def text_output(text: str) -> Output:
    if len(text) > OUTPUT_CHARACTERS:
        text = f"{text[:OUTPUT_CHARACTERS]}\n[The rest of the output was cut.]\n"
    return {"output_type": "stream", "name": "stdout", "text": text}


def error_output(text: str, error_type: str = "Error") -> Output:
    lines = text[:OUTPUT_CHARACTERS].splitlines() or [""]
    return {"output_type": "error", "ename": error_type, "evalue": lines[0], "traceback": lines}


class OutputReader:
    """Reads what a worker says that each cell showed. One notebook's cells share the room."""

    def __init__(self) -> None:
        self.image_room = IMAGE_BYTES
        self.text_room = 30 * OUTPUT_CHARACTERS

    def read(self, shown: object) -> list[Output]:
        outputs = []
        for piece in shown[:MAX_OUTPUTS] if isinstance(shown, list) else []:
            match piece:
                case ["text", str(text)] if self.text_room > 0:
                    outputs.append(text_output(text))
                    self.text_room -= min(len(text), OUTPUT_CHARACTERS)
                case ["error", str(text), str(error_type)]:
                    outputs.append(error_output(text[: max(self.text_room, 80)], error_type[:80]))
                    self.text_room -= min(len(text), OUTPUT_CHARACTERS)
                case ["image", str(image) | bytes(image)]:
                    outputs.append(self._image(image))
        return outputs

    def _image(self, image: str | bytes) -> Output:
        try:
            data = base64.b64decode(image) if isinstance(image, str) else image
        except (binascii.Error, ValueError):
            data = b""
        if not data.startswith(PNG) or len(data) > self.image_room:
            return text_output("[A picture was left out.]\n")
        self.image_room -= len(data)
        bundle = {"image/png": base64.b64encode(data).decode(), "text/plain": "<picture>"}
        return {"output_type": "display_data", "data": bundle, "metadata": {}}
