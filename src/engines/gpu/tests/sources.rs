//! What can be told from the shaders' text.

use std::mem::offset_of;

use crate::dense::Width;
use crate::engines::gpu::kernels::{Kernel, all_kernels};
use crate::engines::gpu::{ledger, params};

#[test]
fn every_kernel_translates_to_spirv_msl_and_hlsl() {
    use naga::back::{hlsl, msl, spv};
    for kernel in all_kernels() {
        let source = kernel.source();
        let module = naga::front::wgsl::parse_str(&source)
            .unwrap_or_else(|error| panic!("{}", error.emit_to_string(&source)));
        // No capabilities: nothing may need SHADER_INT64 or any other optional feature.
        let mut validator = naga::valid::Validator::new(
            naga::valid::ValidationFlags::all(),
            naga::valid::Capabilities::empty(),
        );
        let info = validator
            .validate(&module)
            .unwrap_or_else(|error| panic!("{}", error.emit_to_string(&source)));

        assert!(
            spv::write_vec(&module, &info, &spv::Options::default(), None).unwrap().len() > 100
        );
        let options = msl::Options { lang_version: (2, 0), ..Default::default() };
        let (_, translation) =
            msl::write_string(&module, &info, &options, &msl::PipelineOptions::default()).unwrap();
        assert!(translation.entry_point_names.iter().all(Result::is_ok));
        let (mut text, options, pipeline) =
            (String::new(), hlsl::Options::default(), hlsl::PipelineOptions::default());
        let reflection =
            hlsl::Writer::new(&mut text, &options, &pipeline).write(&module, &info, None).unwrap();
        assert!(reflection.entry_point_names.iter().all(Result::is_ok));
    }
}

/// A struct's fields with their offsets, and its size.
fn layout(kernel: Kernel, name: &str) -> (Vec<(String, usize)>, usize) {
    let module = naga::front::wgsl::parse_str(&kernel.source()).unwrap();
    let (_, found) =
        module.types.iter().find(|(_, found)| found.name.as_deref() == Some(name)).unwrap();
    let naga::TypeInner::Struct { members, span } = &found.inner else { panic!("not a struct") };
    let field =
        |member: &naga::StructMember| (member.name.clone().unwrap(), member.offset as usize);
    (members.iter().map(field).collect(), *span as usize)
}

#[test]
fn structs_are_laid_out_alike_in_rust_and_wgsl() {
    macro_rules! assert_layout {
        ($kernel:expr, $name:literal, $rust:ty: $($field:ident)+) => {
            let (fields, size) = layout($kernel, $name);
            assert_eq!(fields, [$((stringify!($field).to_owned(), offset_of!($rust, $field))),+]);
            // Only a job may end in padding, since nothing follows it.
            assert!(size == size_of::<$rust>() || ($name == "Job" && size == size_of::<$rust>() + 4));
        };
    }
    let width = Width::Narrow;
    let walk = Kernel::Walk { width, fused: 3, columns: 1 };
    assert_layout!(walk, "Step", params::Step: shift value);
    assert_layout!(walk, "Tap", params::Tap: offset value);
    assert_layout!(walk, "Window", params::Window: begin end origin own_top upper_top kept_from plateau lower_cells);
    assert_layout!(walk, "Job", params::WalkJob: window stride skew taps bands lines walks
        lower_interior own_interior);
    assert_layout!(Kernel::Light { width, per_thread: 7 }, "Job", params::LightJob: window items count halo);
    assert_layout!(Kernel::Row { width, record: true }, "Job", params::RowJob: window item first_word);
    assert_layout!(Kernel::Split(width), "Job", params::SplitJob: begin end mirror first_candidate base);
    assert_layout!(Kernel::Rises { width, packs: true }, "Job", params::RisesJob: begin end first_run first_word
        run_words shift buffer);
    assert_layout!(Kernel::Group(width), "Job", params::GroupJob: old_begin old_end begin end line first_tap
        end_tap is_checked);
    assert_layout!(Kernel::Gather(width), "Job", params::GatherJob: first count);
    assert_layout!(Kernel::Copy, "Job", params::CopyJob: vectors);
    assert_layout!(Kernel::Split(width), "Candidate", ledger::Candidate: left right at);
    for kernel in all_kernels() {
        let (fields, size) = layout(kernel, "Params");
        assert!(fields[2].1 == params::JOB_OFFSET && size == params::PARAMS_BYTES, "{kernel}");
    }
}
