"""Honest compressors for the capstone, as a learner would type them in its answer cell."""

from assignment_kit import notebook
from shell_kit import code_cells

NAME = "15_beyond_rounding"
CELLS = {cell.grade_id: cell.source for cell in code_cells(notebook("solutions", NAME))}

INT4 = """
def compress(w, x, budget):
    h = x.T @ x + 0.01 * np.mean(np.diag(x.T @ x)) * np.eye(w.shape[1])
    groups = w.reshape(-1, {group})
    scales = ({scales}).astype(np.float16)
    steps = np.repeat(scales, {group}).reshape(w.shape).astype(float)
    codes = {codes}
    packed = pack_codes((codes + 7).astype(np.uint8).ravel(), 4)
    return np.array(w.shape, np.uint16).tobytes() + packed + scales.tobytes()

def decompress(data):
    rows, columns = np.frombuffer(data[:4], np.uint16).tolist()
    codes = np.array(unpack_codes(data[4:], 4, rows * columns), int) - 7
    scales = np.frombuffer(data[4 + rows * columns // 2 :], np.float16).astype(float)
    return (codes.reshape(len(scales), -1) * scales[:, None]).reshape(rows, columns)
"""
ROUNDED, BY_GPTQ = "np.round(w / steps).clip(-7, 7)", "gptq_codes(w, h, steps, 7)"
LOUDEST_FIRST = (
    "gptq_codes(w[:, (o := np.argsort(-np.diag(h)))], h[o][:, o], steps[:, o], 7)[:, np.argsort(o)]"
)


def int4(codes=ROUNDED, group="64", scales="np.abs(groups).max(axis=1) / 7"):
    return INT4.format(codes=codes, group=group, scales=scales)


CLIPPED = "np.abs(groups).max(axis=1) / 7.5"
PLAIN = int4()
# The highest tier that each should earn, and its source.
METHODS = {
    "plain rounding": (1, PLAIN),
    "a scale for each row": (1, int4(group="w.shape[1]")),
    "a little clipping": (1, int4(scales=CLIPPED)),
    "GPTQ": (2, int4(BY_GPTQ)),
    "GPTQ, a scale for each row": (2, int4(BY_GPTQ, "w.shape[1]")),
    "GPTQ, loudest first, clipped": (2, int4(LOUDEST_FIRST, scales=CLIPPED)),
    "the worked solution": (3, CELLS["compressor"]),
}
