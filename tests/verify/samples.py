from pathlib import Path

from clport.device import DeviceError
from clport.project.settings import Finder, Layer
from clport.verify import verify

HEAD = "// launch: global=64 local=32 n=3\n"
SIZED = "__attribute__((intel_reqd_sub_group_size(16)))\n"


def kernel(body, name="k", attributes=SIZED):
    return (
        f"{attributes}kernel void {name}(global const uint* in, global uint* out, int n) {{\n"
        f"    const uint g = get_global_id(0);\n    {body}\n}}\n"
    )


SHUFFLE = HEAD + kernel("out[g] = intel_sub_group_shuffle(in[g], 3);")


def launches(*kernels, top="", local=32):
    arguments = "args = [{ count = 512 }, { count = 512, fill = 0 }, 3]"
    tables = (
        f'[[launch]]\nkernel = "{name}"\nglobal = [{local}]\nlocal = [{local}]\n{arguments}\n'
        for name in kernels
    )
    return f"version = 1\n{top}\n" + "".join(tables)


def write(folder, files):
    folder.mkdir(exist_ok=True)
    for name, text in files.items():
        (folder / name).write_text(text)
    return folder


def verified(folder, target=None, **settings):
    """Verifies a folder, and returns the results by the file's stem and the result's title."""
    report = verify([folder], Finder(Layer(target), isolated=True), **settings)
    return {f"{Path(each.file).stem} {each.title}".strip(): each for each in report.results}


def verdict(result):
    codes = (each.code for each in result.diagnostics if each.code.startswith("CP4"))
    return result.status, result.level, *dict.fromkeys(codes)


def not_installed(*arguments):
    raise DeviceError("it is not installed")
