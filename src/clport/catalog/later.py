"""Lists the later names: those that OpenCL C took for itself after 1.1, and that older sources may use."""

from clport.catalog.builtins import BUILTINS

ATOMIC_OPERATIONS = (
    *(f"fetch_{name}" for name in "add sub or xor and min max".split()),
    *"init load store exchange compare_exchange_strong compare_exchange_weak".split(),
    *"flag_test_and_set flag_clear work_item_fence".split(),
)
ATOMIC_FUNCTIONS = {
    f"atomic_{operation}{suffix}": operation
    for operation in ATOMIC_OPERATIONS
    for suffix in ("", "_explicit")
    if not suffix or operation not in ("init", "work_item_fence")
}
"""The operation of each function of C11's."""

FLOATING_BITS = {"half": 16, "float": 32, "double": 64}
ATOMIC_TYPES = frozenset(
    f"atomic_{name}"
    for name in (*"int uint long ulong intptr_t uintptr_t size_t ptrdiff_t flag".split(), *FLOATING_BITS)
)
ORDERS = {"relaxed": 0, "acquire": 2, "release": 3, "acq_rel": 4, "seq_cst": 5}
SCOPES = {"work_item": 0, "work_group": 1, "device": 2, "all_svm_devices": 3, "all_devices": 3}
"""Both have clang's values, so that a shim's constants can stand beside a compiler's."""
SYSTEM_SCOPES = frozenset(f"memory_scope_{name}" for name in SCOPES if name.startswith("all_"))
SCOPE_NAMES = frozenset({"memory_scope", "CLK_IMAGE_MEM_FENCE", *(f"memory_scope_{name}" for name in SCOPES)})
ATOMIC_NAMES = frozenset(
    {
        *ATOMIC_FUNCTIONS,
        *ATOMIC_TYPES,
        *("memory_order", "ATOMIC_VAR_INIT", "ATOMIC_FLAG_INIT"),
        *(f"memory_order_{name}" for name in ORDERS),
    }
)
FUNCTIONS = frozenset({"ctz", "get_global_linear_id", "get_local_linear_id", "get_enqueued_local_size"})
"""The other functions of OpenCL C 2.0 that need no other work-item."""
SHIMMED = ATOMIC_NAMES | SCOPE_NAMES | FUNCTIONS

KEYWORD = "pipe"
NAMES = SHIMMED | {
    KEYWORD,
    *"popcount work_group_barrier memory_scope_sub_group to_global to_local to_private get_fence".split(),
    *"read_pipe write_pipe reserve_read_pipe reserve_write_pipe commit_read_pipe commit_write_pipe".split(),
    *"is_valid_reserve_id get_pipe_num_packets get_pipe_max_packets reserve_id_t".split(),
    *"enqueue_kernel enqueue_marker get_default_queue get_kernel_work_group_size is_valid_event".split(),
    *"retain_event release_event create_user_event set_user_event_status".split(),
    *"queue_t ndrange_t clk_event_t ndrange_1D ndrange_2D ndrange_3D".split(),
    *(name for name in BUILTINS if name.startswith(("work_group_", "sub_group_", "get_"))),
}

FLOAT_ATOMICS = "cl_ext_float_atomics"
_FLOAT_FEATURES = {
    **dict.fromkeys(("fetch_add", "fetch_sub"), "add"),
    **dict.fromkeys(("fetch_min", "fetch_max"), "min_max"),
    **dict.fromkeys(("load", "store", "exchange", "init"), "load_store"),
}


def floating_types(operation: str) -> tuple[str, ...]:
    """Returns the floating types that an atomic operation takes."""
    if operation in _FLOAT_FEATURES:
        return tuple(FLOATING_BITS)
    return ("float", "double") if operation.startswith("compare_") else ()


def feature_macros(operation: str, scalar: str) -> tuple[str, ...]:
    """Returns the macros that announce an operation on a floating type. C11's own operations have none."""
    feature = _FLOAT_FEATURES.get(operation)
    if not feature or (feature == "load_store" and scalar != "half"):
        return ()
    bits = FLOATING_BITS[scalar]
    return tuple(f"__opencl_c_ext_fp{bits}_{space}_atomic_{feature}" for space in ("global", "local"))


ATOMIC_MACROS = frozenset(
    {
        FLOAT_ATOMICS,
        *(f"__opencl_c_atomic_{name}" for name in ("order_acq_rel", "order_seq_cst", "scope_device")),
        *(
            macro
            for name in _FLOAT_FEATURES
            for each in FLOATING_BITS
            for macro in feature_macros(name, each)
        ),
    }
)
"""The macros that announce what the shims of the atomics supply."""
