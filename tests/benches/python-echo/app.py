"""`echo` as a plain componentize-py guest, which any host can load. Build it in this directory:

componentize-py --wit-path echo.wit --world echo componentize app --output echo.wasm
"""

import wit_world


class WitWorld(wit_world.WitWorld):
    def echo(self, text: str) -> str:
        return text
