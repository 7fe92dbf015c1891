// `echo` as a plain jco guest, which any host can load. Build it in this directory:
//
// jco componentize app.js --wit ../python-echo/echo.wit --disable all --out echo.wasm

export const echo = (text) => text;
