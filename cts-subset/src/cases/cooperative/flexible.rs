//! Each product with flexible dimensions that the device offers, at random multiples of its sides.

use hornito_registry::vk;

use super::check_held_by;
use super::program::Holders;
use crate::harness::{Case, Gpu, Outcome, Stop, ensure};

type Flexible = vk::CooperativeMatrixFlexibleDimensionsPropertiesNV<'static>;

/// The longest side that the case's buffers have room for.
const LONGEST: u32 = 48;

fn offered(gpu: &Gpu) -> Outcome<Vec<Flexible>> {
    type Query = vk::PFN_vkGetPhysicalDeviceCooperativeMatrixFlexibleDimensionsPropertiesNV;
    let name = c"vkGetPhysicalDeviceCooperativeMatrixFlexibleDimensionsPropertiesNV";
    // SAFETY: the instance and its physical device are live, the command has that type, and the
    // array is as long as the count says.
    unsafe {
        let query = gpu
            .entry()
            .get_instance_proc_addr(gpu.instance.handle(), name.as_ptr());
        let query = query.ok_or_else(|| Stop::Failed(format!("there is no {name:?}")))?;
        let query = std::mem::transmute::<unsafe extern "system" fn(), Query>(query);
        let mut count = 0;
        query(gpu.physical, &mut count, std::ptr::null_mut()).result()?;
        let mut products = vec![Flexible::default(); count as usize];
        query(gpu.physical, &mut count, products.as_mut_ptr()).result()?;
        Ok(products)
    }
}

fn multiplies(gpu: &Gpu, holders: Holders) -> Outcome {
    gpu.require("cooperative_matrix_flexible_dimensions")?;
    let invocations = match holders {
        Holders::Subgroup(_) => 0,
        Holders::Workgroup(size) => gpu
            .require("cooperative_matrix_workgroup_scope")
            .map(|()| size)?,
    };
    let mut products = offered(gpu)?;
    products.retain(|it| it.workgroup_invocations == invocations);
    ensure!(!products.is_empty(), "no product is on offer");
    let mut random = fastrand::Rng::with_seed(holders.count().into());
    for flexible in products {
        let mut side = |granularity: u32| granularity * random.u32(1..=LONGEST / granularity);
        let product = vk::CooperativeMatrixPropertiesKHR {
            m_size: side(flexible.m_granularity),
            n_size: side(flexible.n_granularity),
            k_size: side(flexible.k_granularity),
            a_type: flexible.a_type,
            b_type: flexible.b_type,
            c_type: flexible.c_type,
            result_type: flexible.result_type,
            saturating_accumulation: flexible.saturating_accumulation,
            ..Default::default()
        };
        check_held_by(gpu, &product, holders, [(); 3].map(|()| random.bool()))?;
    }
    Ok(())
}

pub fn cases() -> Vec<Case> {
    let all = [
        Holders::Subgroup(8),
        Holders::Subgroup(128),
        Holders::Workgroup(32),
        Holders::Workgroup(256),
    ];
    let case = |holders: Holders| {
        Case::new(
            format!("cooperative.flexible.{}", holders.name()),
            move |gpu| multiplies(gpu, holders),
        )
    };
    let as_nvidia = Case::new("cooperative.flexible.nvidia", |gpu| {
        multiplies(gpu, Holders::Workgroup(128))
    });
    let as_nvidia = as_nvidia
        .hornito_only()
        .with_setting("HORNITO_DEVICE", "nvidia");
    all.map(case).into_iter().chain([as_nvidia]).collect()
}
