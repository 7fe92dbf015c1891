"""Makes the interpreter ready for its snapshot. Importing this does the work, in an order that matters.

The build gives it three folders: /0 is the SDK, /1 holds the packages, and /2 is for passing files in and out.
"""

import os
import sys
import warnings

from . import archive, file_calls, memory_files, tls

STANDARD_LIBRARY = os.path.dirname(warnings.__file__)
# Where libraries look that do not know the tzdata package.
TIME_ZONES = "/usr/share/zoneinfo"

sys.dont_write_bytecode = True
sys.modules["ssl"] = tls
# Both are read before any path is diverted to memory.
for place, files in {
    STANDARD_LIBRARY: archive.cached(STANDARD_LIBRARY, "/2/standard-library", archive.LEFT_OUT),
    "/1": archive.cached("/1", "/2/packages"),
}.items():
    memory_files.add(place, files)
memory_files.add(memory_files.TEMPORARY, {})
memory_files.link(TIME_ZONES, "/1/tzdata/zoneinfo")
file_calls.install()
sys.path_importer_cache.clear()


def finish() -> None:
    import gc
    import json
    import mimetypes
    import zoneinfo

    import toolcell_sdk.testing  # noqa: F401

    from . import failures, http_client, httpx_transport, libraries, process, project, sqlite_functions, waiting

    process.count_time_from_the_call()
    failures.skip_source_of_frozen_modules()
    waiting.install()
    http_client.install()
    sys.meta_path[:0] = [
        libraries.AfterImport(["urllib3.connection"], http_client.adapt_urllib3),
        libraries.AfterImport(["httpx", "httpx2"], httpx_transport.adapt),
        libraries.AfterImport(["sqlite3.dbapi2"], sqlite_functions.adapt),
        libraries.AfterImport(["dotenv.main"], project.adapt_dotenv),
    ]
    zoneinfo.reset_tzpath([TIME_ZONES])
    # Otherwise each call that guesses a type would look for the system's tables.
    mimetypes.init([])

    with open("/2/request.json") as file:
        request = json.load(file)
    unavailable = libraries.preload(request["imports"])
    with open("/2/unavailable.json", "w") as file:
        json.dump({name: failures.summary(error) for name, error in unavailable.items()}, file)
    project.reserve(request["filling"], request["room"])

    sys.path[:] = [STANDARD_LIBRARY, libraries.PACKAGES]
    # The first three exist only during the build. With no home, libraries look for their settings under a folder "~".
    for place in ("/0", "/bundled", "/world", "/~"):
        memory_files.add(place, {})
    process.install()
    # A collection that went through the snapshot's objects would copy their pages in every call.
    gc.collect()
    gc.freeze()
