"""Open napari on the car sample, setting up `.venv` first. Needs only Python 3.11 or newer.

Arguments go to `boostviz gui`. tests/run.py makes its environments with the same functions.
"""

import ctypes.util
import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
MAIN_ENVIRONMENT = ROOT / ".venv"

# What Qt and OpenGL load on Linux, each with the Debian package that holds it.
LIBRARIES = {
    "GL": "libgl1 libgl1-mesa-dri",
    "GLX_mesa": "libglx-mesa0",
    "EGL": "libegl1",
    "dbus-1": "libdbus-1-3",
    "fontconfig": "libfontconfig1 fonts-dejavu-core",
    "glib-2.0": "libglib2.0-0",
    "xkbcommon-x11": "libxkbcommon-x11-0",
    "xcb-cursor": "libxcb-cursor0",
    "xcb-icccm": "libxcb-icccm4",
    "xcb-image": "libxcb-image0",
    "xcb-keysyms": "libxcb-keysyms1",
    "xcb-randr": "libxcb-randr0",
    "xcb-render-util": "libxcb-render-util0",
    "xcb-shape": "libxcb-shape0",
    "xcb-xfixes": "libxcb-xfixes0",
    "xcb-xinerama": "libxcb-xinerama0",
}


def run(*command: object) -> None:
    """Run one step of the set-up, and stop if it fails."""
    words = [str(word) for word in command]
    if subprocess.call(words, cwd=ROOT):
        sys.exit(f"Set-up stopped, as this failed: {' '.join(words)}")


def program(environment: Path, name: str) -> Path:
    return environment / (f"Scripts/{name}.exe" if os.name == "nt" else f"bin/{name}")


def prepare(environment: Path, extras: str) -> None:
    """Install the checkout with these extras, unless that was done for this pyproject.toml."""
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("boostviz needs Python 3.11 or newer.")
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)).hexdigest()
    stamp = environment / f"installed-{extras}"
    if stamp.exists() and stamp.read_text() == wanted:
        return
    print(f"Installing boostviz[{extras}] into {environment.name} ...", flush=True)
    uv = program(MAIN_ENVIRONMENT, "uv")
    if not uv.exists():
        run(sys.executable, "-m", "venv", MAIN_ENVIRONMENT)
        run(program(MAIN_ENVIRONMENT, "python"), "-m", "pip", "install", "--quiet", "uv")
    python = program(environment, "python")
    if not python.exists():
        run(sys.executable, "-m", "venv", "--without-pip", environment)
    run(uv, "pip", "install", "--quiet", "--python", python, "--editable", f".[{extras}]")
    stamp.write_text(wanted)


def lacks_screen() -> bool:
    screens = ("DISPLAY", "WAYLAND_DISPLAY")
    return sys.platform == "linux" and not any(map(os.environ.get, screens))


def provide_system_packages(virtual_screen: bool) -> str | None:
    """Install what Linux lacks for the viewer, as root. Otherwise, say how to."""
    if sys.platform != "linux":
        return None
    lacking = [name for library, name in LIBRARIES.items() if not ctypes.util.find_library(library)]
    if virtual_screen and not (shutil.which("xvfb-run") and shutil.which("xauth")):
        lacking.append("xvfb xauth")
    if not lacking:
        return None
    install = ["apt-get", "install", "-y", *" ".join(lacking).split()]
    if os.geteuid() != 0 or not shutil.which("apt-get"):
        return f"System packages are missing. On Debian or Ubuntu run:\nsudo {' '.join(install)}"
    os.environ["DEBIAN_FRONTEND"] = "noninteractive"
    run("apt-get", "update", "-qq")
    run(*install, "-qq", "--no-install-recommends")
    return None


def main() -> int:
    if lacks_screen():
        sys.exit("There is no screen to open napari on. See docs/command-line.md for headless use.")
    if advice := provide_system_packages(virtual_screen=False):
        print(advice, file=sys.stderr)  # the viewer may well open without some of them
    prepare(MAIN_ENVIRONMENT, "gui")
    arguments = sys.argv[1:] or ["--sample", "cars"]
    return subprocess.call([str(program(MAIN_ENVIRONMENT, "boostviz")), "gui", *arguments])


if __name__ == "__main__":
    sys.exit(main())
