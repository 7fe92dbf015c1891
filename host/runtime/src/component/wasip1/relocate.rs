//! Gives the adapter memory that its program cannot overwrite.
//!
//! The adapter keeps its stack and its state in the program's memory. Left alone it takes them with `memory.grow`, but
//! some allocators, Go's among them, take all memory past their data for their heap. So the program is rewritten to
//! live a few pages further up, where it cannot tell that it has moved, and the adapter gets the pages below.

use std::convert::Infallible;

use wasm_encoder::reencode::{Error, Reencode, utils};
use wasm_encoder::{
    BlockType, CodeSection, ConstExpr, DataSection, ExportKind, ExportSection, Function, FunctionSection,
    GlobalSection, GlobalType, InstructionSink, MemArg, MemoryType, Module, SectionId, TypeSection, ValType,
};
use wasmparser::{DataKind, Operator, Parser};

use super::imports::{Import, Inner, List};

const PAGE: i32 = 1 << 16;
const MAX_PAGES: u64 = 1 << 16;
/// The adapter takes two. The first stays unused, since its address is null.
const MOVED_PAGES: i32 = 3;
const MOVED_BYTES: i32 = MOVED_PAGES * PAGE;
const WORD: MemArg = MemArg { offset: 0, align: 2, memory_index: 0 };

type Result<T = ()> = std::result::Result<T, Error<Infallible>>;

/// The globals that are added, in order.
#[derive(Clone, Copy)]
enum Global {
    Scratch,
    OtherScratch,
    ArgumentCount,
    VariableCount,
    LastPageGiven,
}

/// The functions that are added, in order. There is a wrapper for each import that takes pointers.
#[derive(Clone, Copy)]
enum Added {
    Allocate,
    AddToEach,
    FirstWrapper,
}

/// `wasm`, all of whose imports must be functions, with an allocator for the adapter.
pub(super) fn make_room(wasm: &[u8], imports: Vec<Import>) -> Result<Vec<u8>> {
    let mut module = Module::new();
    Relocator { imports, added_type: 0, first_function: 0, first_global: None }.parse_core_module(
        &mut module,
        Parser::new(0),
        wasm,
    )?;
    Ok(module.finish())
}

struct Relocator {
    imports: Vec<Import>,
    /// Four numbers in, and one out.
    added_type: u32,
    first_function: u32,
    first_global: Option<u32>,
}

impl Relocator {
    fn global(&self, global: Global) -> u32 {
        self.first_global.unwrap_or_default() + global as u32
    }

    fn function(&self, function: Added) -> u32 {
        self.first_function + function as u32
    }

    fn count_of(&self, list: List) -> u32 {
        self.global(match list {
            List::Arguments => Global::ArgumentCount,
            List::Variables => Global::VariableCount,
        })
    }

    fn add_globals(&mut self, globals: &mut GlobalSection) {
        self.first_global = Some(globals.len());
        for _ in 0..=Global::LastPageGiven as u32 {
            globals
                .global(GlobalType { val_type: ValType::I32, mutable: true, shared: false }, &ConstExpr::i32_const(0));
        }
    }

    /// Gives the next page.
    fn allocate(&self) -> Function {
        let last = self.global(Global::LastPageGiven);
        function(|code| {
            code.global_get(last).i32_const(PAGE).i32_add().global_set(last);
            code.global_get(last).i32_const(MOVED_BYTES).i32_ge_u().if_(BlockType::Empty).unreachable().end();
            code.global_get(last);
        })
    }

    /// Calls `import` with the real addresses of its pointers.
    fn wrapper(&self, import: &Import) -> Function {
        let add_to_each = self.function(Added::AddToEach);
        let move_buffers = |code: &mut InstructionSink<'_>, by| {
            if let Inner::Buffers = import.inner {
                moved(code.local_get(1)).local_get(2).i32_const(8).i32_const(by).call(add_to_each).drop();
            }
        };
        function(|code| {
            move_buffers(code, MOVED_BYTES);
            for (index, is_pointer) in import.parameters() {
                code.local_get(index);
                if is_pointer {
                    moved(code);
                }
            }
            code.call(import.index);
            move_buffers(code, -MOVED_BYTES);
            match import.inner {
                Inner::Count(list) => _ = moved(code.local_get(0)).i32_load(WORD).global_set(self.count_of(list)),
                Inner::Strings(list) => {
                    moved(code.local_get(0)).global_get(self.count_of(list)).i32_const(4).i32_const(-MOVED_BYTES);
                    code.call(add_to_each).drop();
                }
                Inner::None | Inner::Buffers => {}
            }
        })
    }
}

impl Reencode for Relocator {
    type Error = Infallible;

    fn mem_arg(&mut self, access: wasmparser::MemArg) -> Result<MemArg> {
        let offset = access.offset.saturating_add(MOVED_BYTES as u64);
        Ok(MemArg { offset, ..utils::mem_arg(self, access)? })
    }

    fn memory_type(&mut self, memory: wasmparser::MemoryType) -> Result<MemoryType> {
        let larger = |pages: u64| pages.saturating_add(MOVED_PAGES as u64).min(MAX_PAGES);
        let (minimum, maximum) = (larger(memory.initial), memory.maximum.map(larger));
        Ok(MemoryType { minimum, maximum, ..utils::memory_type(self, memory) })
    }

    fn parse_data(&mut self, data: &mut DataSection, segment: wasmparser::Data<'_>) -> Result {
        let DataKind::Active { memory_index, offset_expr } = &segment.kind else {
            return utils::parse_data(self, data, segment);
        };
        let mut offset = offset_expr.get_operators_reader();
        let (Operator::I32Const { value }, Operator::End) = (offset.read()?, offset.read()?) else {
            return Err(Error::InvalidConstExpr);
        };
        data.active(
            *memory_index,
            &ConstExpr::i32_const(value.wrapping_add(MOVED_BYTES)),
            segment.data.iter().copied(),
        );
        Ok(())
    }

    fn parse_function_body(&mut self, section: &mut CodeSection, body: wasmparser::FunctionBody<'_>) -> Result {
        let (last, middle) = (self.global(Global::Scratch), self.global(Global::OtherScratch));
        let (mut function, mut operators) =
            (self.new_function_with_parsed_locals(&body)?, body.get_operators_reader()?);
        while !operators.eof() {
            let operator = operators.read()?;
            let code = &mut function.instructions();
            match operator {
                Operator::MemorySize { mem } => _ = code.memory_size(mem).i32_const(MOVED_PAGES).i32_sub(),
                Operator::MemoryGrow { mem } => {
                    // A failure is -1, which must stay that.
                    code.memory_grow(mem).global_set(last).i32_const(-1);
                    code.global_get(last).i32_const(MOVED_PAGES).i32_sub();
                    code.global_get(last).i32_const(-1).i32_eq().select();
                }
                Operator::MemoryCopy { dst_mem, src_mem } => {
                    moved(code.global_set(last).global_set(middle));
                    moved(code.global_get(middle)).global_get(last).memory_copy(dst_mem, src_mem);
                }
                Operator::MemoryFill { .. } | Operator::MemoryInit { .. } => {
                    moved(code.global_set(last).global_set(middle)).global_get(middle).global_get(last);
                    function.instruction(&self.instruction(operator)?);
                }
                _ => _ = function.instruction(&self.instruction(operator)?),
            }
        }
        section.function(&function);
        Ok(())
    }

    fn function_index(&mut self, index: u32) -> Result<u32> {
        let wrapper = self.imports.binary_search_by_key(&index, |import| import.index).ok();
        let wrapper = wrapper.and_then(|position| u32::try_from(position).ok());
        Ok(wrapper.map_or(index, |position| self.function(Added::FirstWrapper) + position))
    }

    fn parse_type_section(&mut self, types: &mut TypeSection, section: wasmparser::TypeSectionReader<'_>) -> Result {
        utils::parse_type_section(self, types, section)?;
        self.added_type = types.len();
        types.ty().function([ValType::I32; 4], [ValType::I32]);
        Ok(())
    }

    fn parse_import_section(
        &mut self,
        imports: &mut wasm_encoder::ImportSection,
        section: wasmparser::ImportSectionReader<'_>,
    ) -> Result {
        self.first_function = section.clone().into_imports().fold(0, |count, _| count + 1);
        utils::parse_import_section(self, imports, section)
    }

    fn parse_function_section(
        &mut self,
        functions: &mut FunctionSection,
        section: wasmparser::FunctionSectionReader<'_>,
    ) -> Result {
        utils::parse_function_section(self, functions, section)?;
        self.first_function += functions.len();
        for ty in [self.added_type; 2].into_iter().chain(self.imports.iter().map(|import| import.ty)) {
            functions.function(ty);
        }
        Ok(())
    }

    fn parse_global_section(
        &mut self,
        globals: &mut GlobalSection,
        section: wasmparser::GlobalSectionReader<'_>,
    ) -> Result {
        utils::parse_global_section(self, globals, section)?;
        self.add_globals(globals);
        Ok(())
    }

    fn intersperse_section_hook(
        &mut self,
        module: &mut Module,
        _: Option<SectionId>,
        next: Option<SectionId>,
    ) -> Result {
        if next == Some(SectionId::Export) && self.first_global.is_none() {
            let mut globals = GlobalSection::new();
            self.add_globals(&mut globals);
            module.section(&globals);
        }
        Ok(())
    }

    fn parse_export_section(
        &mut self,
        exports: &mut ExportSection,
        section: wasmparser::ExportSectionReader<'_>,
    ) -> Result {
        utils::parse_export_section(self, exports, section)?;
        exports.export("cabi_realloc_adapter", ExportKind::Func, self.function(Added::Allocate));
        Ok(())
    }

    fn parse_code_section(&mut self, code: &mut CodeSection, section: wasmparser::CodeSectionReader<'_>) -> Result {
        utils::parse_code_section(self, code, section)?;
        code.function(&self.allocate()).function(&add_to_each());
        for import in &self.imports {
            code.function(&self.wrapper(import));
        }
        Ok(())
    }

    /// Names still hold, for backtraces. Debug information is by offsets in the code, and does not.
    fn parse_custom_section(&mut self, module: &mut Module, section: wasmparser::CustomSectionReader<'_>) -> Result {
        if section.name() == "name" {
            module.section(&self.custom_section(section)?);
        }
        Ok(())
    }
}

/// Makes a real address of the program's one on the stack.
fn moved<'a, 'b>(code: &'a mut InstructionSink<'b>) -> &'a mut InstructionSink<'b> {
    code.i32_const(MOVED_BYTES).i32_add()
}

/// Adds an amount to the first word of each item in a list.
fn add_to_each() -> Function {
    let (item, left, item_bytes, amount) = (0, 1, 2, 3);
    function(|code| {
        code.loop_(BlockType::Empty).local_get(left).if_(BlockType::Empty);
        code.local_get(item).local_get(item).i32_load(WORD).local_get(amount).i32_add().i32_store(WORD);
        code.local_get(item).local_get(item_bytes).i32_add().local_set(item);
        code.local_get(left).i32_const(1).i32_sub().local_set(left);
        code.br(1).end().end().i32_const(0);
    })
}

fn function(write: impl FnOnce(&mut InstructionSink<'_>)) -> Function {
    let mut function = Function::new([]);
    write(&mut function.instructions());
    function.instructions().end();
    function
}
