"""Invented devices, in the forms that `clinfo` prints."""

from clport.targets.profile import Images, Profile

WREN = Profile(
    name="Wren W8",
    vendor="Birdworks",
    platform="Aviary",
    driver="4.2 beta",
    language=(3, 0),
    is_embedded=False,
    extensions=frozenset({"cl_khr_fp16", "cl_khr_subgroups"}),
    features=frozenset({"__opencl_c_int64", "__opencl_c_subgroups"}),
    sub_group_widths=(8,),
    max_work_group_size=192,
    max_work_item_sizes=(192, 192, 32),
    local_memory=16384,
    has_dedicated_local_memory=False,
    images=Images(True, (4096, 2048), 65536, 64, 32),
)

PLATFORM = """\
Number of platforms                               1
  Platform Name                                   Aviary
  Platform Vendor                                 Birdworks
  Platform Extensions                             cl_khr_icd cl_khr_fp64

  Platform Name                                   Aviary
Number of devices                                 1
"""
DEVICE = """\
  Device Name                                     Wren W8
  Device Vendor                                   Birdworks
  Device Vendor ID                                0x1234
  Device Version                                  OpenCL 3.0 wren
  Driver Version                                  4.2 beta
  Device OpenCL C Version                         OpenCL C 1.2
  Device OpenCL C all versions                    OpenCL C                       0x402000 (1.2.0)
                                                  OpenCL C                       0xc00000 (3.0.0)
  Device OpenCL C features                        __opencl_c_int64               0xc00000 (3.0.0)
                                                  __opencl_c_subgroups           0xc00000 (3.0.0)
  Device Type                                     GPU
  Device Profile                                  FULL_PROFILE
  Max work item sizes                             192x192x32
  Max work group size                             192
  Max work group size (AMD)                       1024
  Preferred work group size multiple (device)     4
  Preferred work group size multiple (kernel)     8
  Image support                                   Yes
    Max size for 1D images from buffer            65536 pixels
    Base address alignment for 2D image buffers   32 bytes
    Pitch alignment for 2D image buffers          64 pixels
    Max 2D image size                             4096x2048 pixels
  Local memory type                               Global
  Local memory size                               16384 (16KiB)
  Local memory size per CU (AMD)                  65536 (64KiB)
  Built-in kernels with version                   <printDeviceInfo:9: get CL_DEVICE_NAME : error -30>
  Device Extensions                               cl_khr_fp16 cl_khr_subgroups
  Device Extensions with Version                  cl_khr_fp16                    0x400000 (1.0.0)
                                                  cl_khr_subgroups               0x400000 (1.0.0)
"""
ENDING = """
NULL platform behavior
  clCreateContextFromType(NULL, CL_DEVICE_TYPE_GPU)  Success (1)
    Platform Name                                 Aviary
    Device Name                                   Wren W8
"""
HUMAN = PLATFORM + DEVICE + ENDING

RAW = """\
#PLATFORMS                    1
  CL_PLATFORM_NAME            Aviary
[AV/*]   CL_PLATFORM_NAME     Aviary
[AV/*]  #DEVICES              1
""" + "".join(
    f"[AV/0]   CL_{line}\n"
    for line in """\
DEVICE_NAME    Wren W8
DEVICE_VENDOR    Birdworks
DEVICE_VENDOR_ID    0x1234
DRIVER_VERSION    4.2 beta
DEVICE_OPENCL_C_VERSION    OpenCL C 1.2
DEVICE_OPENCL_C_ALL_VERSIONS    OpenCL C:0x402000 OpenCL C:0xc00000
DEVICE_OPENCL_C_FEATURES    __opencl_c_int64:0xc00000 __opencl_c_subgroups:0xc00000
DEVICE_TYPE    CL_DEVICE_TYPE_GPU
DEVICE_PROFILE    FULL_PROFILE
DEVICE_MAX_WORK_ITEM_SIZES    192 192 32
DEVICE_MAX_WORK_GROUP_SIZE    192
KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE    8
DEVICE_IMAGE_SUPPORT    CL_TRUE
DEVICE_IMAGE_MAX_BUFFER_SIZE    65536
DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT    32
DEVICE_IMAGE_PITCH_ALIGNMENT    64
DEVICE_IMAGE2D_MAX_HEIGHT    2048
DEVICE_IMAGE2D_MAX_WIDTH    4096
DEVICE_LOCAL_MEM_TYPE    CL_GLOBAL
DEVICE_LOCAL_MEM_SIZE    16384
DEVICE_EXTENSIONS    cl_khr_fp16   cl_khr_subgroups""".splitlines()
)

JSON = """\
{ "platforms" : [ { "CL_PLATFORM_NAME" : "Empty" }, { "CL_PLATFORM_NAME" : "Aviary" } ],
"devices" : [ { "online" : [ ] }, { "online" : [ { "CL_DEVICE_NAME" : "Wren W8",
"CL_DEVICE_VENDOR" : "Birdworks", "CL_DRIVER_VERSION" : "4.2 beta",
"CL_DEVICE_OPENCL_C_VERSION" : "OpenCL C 1.2", "CL_DEVICE_OPENCL_C_ALL_VERSIONS" : {
"OpenCL C" : { "raw" : 12582912, "version" : "3.0.0" }, "OpenCL C" : { "raw" : 4202496 } },
"CL_DEVICE_OPENCL_C_FEATURES" : { "__opencl_c_int64" : { "raw" : 12582912, "version" : "3.0.0" },
"__opencl_c_subgroups" : { "raw" : 12582912, "version" : "3.0.0" } },
"CL_DEVICE_TYPE" : { "raw" : 4, "type" : [ "CL_DEVICE_TYPE_GPU" ] }, "CL_DEVICE_PROFILE" : "FULL_PROFILE",
"CL_DEVICE_MAX_WORK_ITEM_SIZES" :  [192, 192, 32 ], "CL_DEVICE_MAX_WORK_GROUP_SIZE" : 192,
"CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE" : 8, "CL_DEVICE_IMAGE_SUPPORT" : true,
"CL_DEVICE_IMAGE_MAX_BUFFER_SIZE" : 65536, "CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT" : 32,
"CL_DEVICE_IMAGE_PITCH_ALIGNMENT" : 64, "CL_DEVICE_IMAGE2D_MAX_HEIGHT" : 2048,
"CL_DEVICE_IMAGE2D_MAX_WIDTH" : 4096, "CL_DEVICE_LOCAL_MEM_TYPE" : "CL_GLOBAL",
"CL_DEVICE_LOCAL_MEM_SIZE" : 16384, "CL_DEVICE_EXTENSIONS" : "cl_khr_fp16 cl_khr_subgroups" } ] } ] }
"""

_AMD_DEVICE = """
  Device Type:\t\t CL_DEVICE_TYPE_{kind}
  Vendor ID:\t\t 1002h
  Board name:\t\t {board}
  Max compute units:\t 2
    Max work items[0]:\t {items}
    Max work items[1]:\t 16
    Max work items[2]:\t 8
  Max work group size:\t {items}
  Local memory type:\t Scratchpad
  Local memory size:\t 8192
  Kernel Preferred work group size multiple:\t 64
  Platform ID:\t\t 0x7f00
  Name:\t\t {name}
  Vendor:\t\t Birdworks
  Device OpenCL C version:\t OpenCL C 2.0
  Driver version:\t 9.1
  Profile:\t\t FULL_PROFILE
  Version:\t\t OpenCL 2.0
  Extensions:\t\t {extensions}
"""
AMD = (
    "Number of platforms:\t 1\n  Platform Version:\t OpenCL 2.0\n  Platform Name:\t Aviary\n"
    + "Number of devices:\t 2\n"
    + _AMD_DEVICE.format(kind="GPU", board="Swift 9", name="gfx0", items=256, extensions="cl_khr_subgroups")
    + _AMD_DEVICE.format(kind="CPU", board="", name="Plodder", items=1024, extensions="cl_khr_fp64")
)
