#include "layer.h"

void capture(Kernel *kernel, const Launch *launch) { (void)kernel, (void)launch; }
