//! The peer: a fresh instance for each call on wasmtime alone, with fuel and epochs on and every tuning that we know.

use std::path::Path;

use wasmtime::component::{Component, ComponentExportIndex, InstancePre, Linker, ResourceTable};
use wasmtime::{Config, Enabled, Engine, PoolingAllocationConfig, Store};
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};

use self::toolcell::tool::types::{Call, Content, Error, Output};

wasmtime::component::bindgen!({ path: "../wit", world: "tool" });

struct State(WasiCtx, ResourceTable);

impl WasiView for State {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.0, table: &mut self.1 }
    }
}

pub(crate) struct Bare {
    code: InstancePre<State>,
    export: ComponentExportIndex,
    is_sdk_tool: bool,
}

impl Bare {
    pub(crate) fn load(path: &Path) -> Self {
        let mut pool = PoolingAllocationConfig::new();
        pool.linear_memory_keep_resident(2 << 20).table_keep_resident(64 << 10).pagemap_scan(Enabled::Auto);
        let mut config = Config::new();
        config.consume_fuel(true).epoch_interruption(true).concurrency_support(false).allocation_strategy(pool);
        let engine = Engine::new(&config).unwrap();
        let mut linker = Linker::new(&engine);
        wasmtime_wasi::p2::add_to_linker_async(&mut linker).unwrap();

        let component = Component::from_file(&engine, path).unwrap();
        let provider = component.get_export_index(None, "toolcell:tool/provider@1.0.0");
        let export = component.get_export_index(provider.as_ref(), provider.map_or("echo", |_| "call-tool")).unwrap();
        Self { code: linker.instantiate_pre(&component).unwrap(), export, is_sdk_tool: provider.is_some() }
    }

    /// `text` must need no escapes in JSON.
    pub(crate) async fn echo(&self, text: &str) -> String {
        let mut store = Store::new(self.code.engine(), State(WasiCtx::builder().build(), ResourceTable::new()));
        store.set_fuel(50_000_000_000).unwrap();
        store.set_epoch_deadline(1);
        let instance = self.code.instantiate_async(&mut store).await.unwrap();
        if !self.is_sdk_tool {
            let echo = instance.get_typed_func::<_, (String,)>(&mut store, self.export).unwrap();
            return echo.call_async(&mut store, (text,)).await.unwrap().0;
        }
        let call = Call { name: "echo".into(), arguments: format!(r#"{{"text":"{text}"}}"#), meta: None };
        let call_tool = instance.get_typed_func::<_, (Result<Output, Error>,)>(&mut store, self.export).unwrap();
        match call_tool.call_async(&mut store, (call,)).await.unwrap().0.unwrap().content.pop() {
            Some(Content::Text(text)) => text,
            _ => String::new(),
        }
    }
}
