//===- Libdevice.cpp - NVIDIA's math library, built in --------------------===//

#include "llvm/ADT/StringRef.h"

asm(".pushsection .rodata\n"
    ".balign 16\n"
    "tilewrightLibdeviceBegin:\n"
    ".incbin \"" TILEWRIGHT_LIBDEVICE "\"\n"
    "tilewrightLibdeviceEnd:\n"
    ".popsection\n");

extern "C" [[gnu::visibility("hidden")]] const char tilewrightLibdeviceBegin[],
    tilewrightLibdeviceEnd[];

namespace tilewright::lowering {

llvm::StringRef libdevice() { // NOLINT(misc-use-internal-linkage)
  return {
      tilewrightLibdeviceBegin,
      static_cast<size_t>(tilewrightLibdeviceEnd - tilewrightLibdeviceBegin)};
}

} // namespace tilewright::lowering
