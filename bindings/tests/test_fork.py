"""Workers that are forked after their parent has used gosz, as a data loader starts them."""

import pytest

PRELUDE = """
import multiprocessing, os, threading, numpy, gosz, gosz.hdf5, h5py
values = numpy.sin(numpy.arange(8 * 64 * 80, dtype="f4") / 99).reshape(8, 64, 80)
def in_workers(work):
    with multiprocessing.get_context("fork").Pool(2) as pool:
        return pool.map_async(work, range(8)).get(60)
def is_close(restored, i):
    return bool(abs(restored - values[i]).max() <= 0.01)
"""

PROGRAMS = {
    "hdf5": """
def write(name, data):
    with h5py.File(name, "w") as file:
        file.create_dataset("v", data=data, chunks=(1, 64, 80), **gosz.hdf5.options(abs=0.01))
write("parent.h5", values)
dataset = h5py.File("parent.h5")["v"]
dataset[0]
def work(i):
    write(f"{i}.h5", values[[i]])
    return is_close(dataset[i], i)
assert all(in_workers(work))
for i in range(8):
    written = h5py.File(f"{i}.h5")["v"]
    assert is_close(written[0], i) and written.id.get_storage_size() < values[i].nbytes / 3
""",
    "a file that the parent opened, while its threads are busy": """
open("a.gosz", "wb").write(gosz.compress(values, abs=0.01, chunk_size=4096))
array, stop = gosz.open("a.gosz"), threading.Event()
def keep_busy():
    while not stop.is_set():
        array[:]
threading.Thread(target=keep_busy).start()
os.chdir("/")
try:
    def work(i):
        return is_close(array[i], i)
    assert all(in_workers(work))
finally:
    stop.set()
""",
    "children of children, and their errors": """
for generation in range(4):
    assert is_close(gosz.decompress(gosz.compress(values[0], abs=0.01)), 0)
    try:
        gosz.decompress(b"hello")
    except gosz.CorruptError as error:
        assert str(error)
    if child := os.fork():
        os._exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
""",
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_forked_workers(name, fresh):
    assert "done" in fresh(PRELUDE + PROGRAMS[name] + "print('done')")


def test_a_library_that_is_gone_gives_the_cause(fresh, prefix):
    code = f"""
import ctypes, os, shutil, gosz
ctypes.CDLL(shutil.copy("{prefix}/lib/libgosz.so", os.getcwd()))
gosz.gpu_count()
os.remove("libgosz.so")
if os.fork():
    os.wait()
else:
    try:
        gosz.gpu_count()
    except gosz.ForkError as error:
        print(error)
"""
    assert "No such file" in fresh(code)
