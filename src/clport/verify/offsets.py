"""Works round a fault of Intel's CPU runtime, whose `get_global_id` leaves out the launch's offset."""

from clport.device import Runtime
from clport.verify.builds import Build

_GLOBAL_ID = """\
#if __OPENCL_C_VERSION__ >= 200
#define CLPORT_GROUP_SIZE get_enqueued_local_size
#else
#define CLPORT_GROUP_SIZE get_local_size
#endif
static inline size_t clport_global_id(uint clport_d) {
    return get_global_offset(clport_d) + get_group_id(clport_d) * CLPORT_GROUP_SIZE(clport_d)
        + get_local_id(clport_d);
}
#define get_global_id clport_global_id
#line 1
"""


def with_offsets(code: str, runtime: Runtime, build: Build) -> str:
    is_intel = dict(runtime.environment).get("CL_CONFIG_CPU_SUB_GROUP_CONSTRUCTION")
    has_offset = any(any(launch.offset or ()) for launch in build.launches)
    return _GLOBAL_ID + code if is_intel and has_offset else code
