cmake_minimum_required(VERSION 3.21)
project(rms_norm C)

find_package(OpenCL REQUIRED)
find_package(clport REQUIRED)

add_executable(rms_norm main.c)
target_link_libraries(rms_norm PRIVATE OpenCL::OpenCL)
clport_add_kernels(rms_norm SOURCES kernels/rms_norm.cl)
