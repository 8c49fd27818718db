//! What the scripts need of Vulkan that wgpu will not do. They set the driver up, run one of these,
//! and check what the driver prints.

#![allow(unsafe_code, reason = "Vulkan is called directly")]

use ash::vk;
use naga::back::spv;
use naga::proc::{BoundsCheckPolicies, BoundsCheckPolicy};

use crate::dense::Width;
use crate::engines::gpu::kernels::{GROUP_CELLS, GROUP_TAPS, Kernel, Variants, all_kernels};
use crate::engines::gpu::pipelines::{RUNTIME_CHECKS, STORAGE_BINDINGS};

type Outcome<T> = Result<T, Box<dyn std::error::Error>>;

/// The first adapter's device. wgpu turns robust access on wherever a driver has it.
fn open(is_robust: bool) -> Outcome<ash::Device> {
    let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
    let instance = vk::InstanceCreateInfo::default().application_info(&application);
    let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
    let robust = vk::PhysicalDeviceFeatures::default().robust_buffer_access(true);
    let mut robust2 =
        vk::PhysicalDeviceRobustness2FeaturesEXT::default().robust_buffer_access2(true);
    let extensions = [ash::ext::robustness2::NAME.as_ptr()];
    let mut device = vk::DeviceCreateInfo::default().queue_create_infos(&queues);
    if is_robust {
        device = device
            .enabled_features(&robust)
            .enabled_extension_names(&extensions)
            .push_next(&mut robust2);
    }
    // SAFETY: the descriptions outlive the calls, and the loader is never unloaded.
    unsafe {
        let entry = std::mem::ManuallyDrop::new(ash::Entry::load()?);
        let instance = entry.create_instance(&instance, None)?;
        Ok(instance.create_device(instance.enumerate_physical_devices()?[0], &device, None)?)
    }
}

/// As in wgpu-hal's `vulkan/adapter.rs`, for a card with `robustBufferAccess2`.
fn spirv(kernel: Kernel) -> Vec<u32> {
    let module = naga::front::wgsl::parse_str(&kernel.source()).unwrap();
    let mut validator = naga::valid::Validator::new(Default::default(), Default::default());
    let info = validator.validate(&module).unwrap();
    let options = spv::Options {
        lang_version: (1, 6),
        flags: spv::WriterFlags::empty(),
        bounds_check_policies: BoundsCheckPolicies {
            index: BoundsCheckPolicy::Restrict,
            buffer: BoundsCheckPolicy::Unchecked,
            ..Default::default()
        },
        zero_initialize_workgroup_memory: match kernel.needs_zeroed_workgroup_memory() {
            true => spv::ZeroInitializeWorkgroupMemoryMode::Native,
            false => spv::ZeroInitializeWorkgroupMemoryMode::None,
        },
        force_loop_bounding: RUNTIME_CHECKS.force_loop_bounding,
        emit_int_div_checks: RUNTIME_CHECKS.int_div_checks,
        ..Default::default()
    };
    spv::write_vec(&module, &info, &options, None).unwrap()
}

/// What only we know of a kernel: its name, and how many items a cell passes for each write.
fn heading(kernel: Kernel) -> serde_json::Value {
    let walk = Variants::default().walk;
    let default = Kernel::Walk { width: Width::Narrow, fused: walk.fused, columns: walk.columns };
    let (bits, items) = match kernel {
        Kernel::Walk { width, fused, .. } => (8 * width.bytes(), fused),
        Kernel::Light { width, .. } | Kernel::Row { width, .. } => (8 * width.bytes(), 1),
        Kernel::Split(width) | Kernel::Gather(width) | Kernel::Rises { width, .. } => {
            (8 * width.bytes(), 0)
        }
        Kernel::Group(width) => (8 * width.bytes(), GROUP_CELLS * GROUP_TAPS),
        Kernel::Copy => (64, 0),
    };
    let columns = if let Kernel::Walk { columns, .. } = kernel { columns } else { 0 };
    serde_json::json!({"columns": columns, "kernel": kernel.to_string(), "default": kernel == default, "cell_bits": bits, "items": items})
}

/// Mesa's AMD driver compiles for a card that is not there, but wgpu cannot open such a device.
#[test]
#[ignore = "for scripts/kernel-stats.sh"]
fn compile_for_rdna2() -> Outcome<()> {
    let binding = |binding: usize| {
        let kind = match binding {
            0 => vk::DescriptorType::UNIFORM_BUFFER_DYNAMIC,
            _ => vk::DescriptorType::STORAGE_BUFFER,
        };
        vk::DescriptorSetLayoutBinding::default()
            .binding(binding as u32)
            .descriptor_type(kind)
            .descriptor_count(1)
            .stage_flags(vk::ShaderStageFlags::COMPUTE)
    };
    let bindings: Vec<_> = (0..=STORAGE_BINDINGS).map(binding).collect();
    let device = open(true)?;
    // SAFETY: each call gets descriptions that outlive it and handles that were just made, the
    // SPIR-V is validated, nothing is run, and nothing is destroyed before the process ends.
    unsafe {
        let sets = [device.create_descriptor_set_layout(
            &vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings),
            None,
        )?];
        let layout = device.create_pipeline_layout(
            &vk::PipelineLayoutCreateInfo::default().set_layouts(&sets),
            None,
        )?;
        for kernel in all_kernels() {
            eprintln!("\nKERNEL {}", heading(kernel));
            let module = device.create_shader_module(
                &vk::ShaderModuleCreateInfo::default().code(&spirv(kernel)),
                None,
            )?;
            let stage = vk::PipelineShaderStageCreateInfo::default()
                .stage(vk::ShaderStageFlags::COMPUTE)
                .module(module)
                .name(c"main");
            let pipeline = vk::ComputePipelineCreateInfo::default().stage(stage).layout(layout);
            device
                .create_compute_pipelines(vk::PipelineCache::null(), &[pipeline], None)
                .map_err(|(_, error)| error)?;
        }
    }
    Ok(())
}

/// Records two writes to one buffer with no barrier, which the validation layer must report.
#[test]
#[ignore = "for scripts/test-drivers.sh"]
fn plant_a_hazard() -> Outcome<()> {
    let device = open(false)?;
    let buffer =
        vk::BufferCreateInfo::default().size(256).usage(vk::BufferUsageFlags::TRANSFER_DST);
    // SAFETY: the handles were just made, and the faulty commands are never submitted.
    unsafe {
        let buffer = device.create_buffer(&buffer, None)?;
        let needs = device.get_buffer_memory_requirements(buffer);
        let memory = vk::MemoryAllocateInfo::default()
            .allocation_size(needs.size)
            .memory_type_index(needs.memory_type_bits.trailing_zeros());
        device.bind_buffer_memory(buffer, device.allocate_memory(&memory, None)?, 0)?;
        let pool = device.create_command_pool(&Default::default(), None)?;
        let commands =
            vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1);
        let commands = device.allocate_command_buffers(&commands)?[0];
        device.begin_command_buffer(commands, &Default::default())?;
        (0..2).for_each(|word| device.cmd_fill_buffer(commands, buffer, 0, 256, word));
    }
    Ok(())
}
