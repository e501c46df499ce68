//===- Npy.cpp - NumPy's file format --------------------------------------===//

#include "runtime/support/Files.h"
#include "tools/tw/Array.h"

#include <algorithm>
#include <cstring>

namespace tilewright::tool {

namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
/// The ways that NumPy spells each dtype on 64-bit Linux, in the order of
/// `DType`. It writes the first.
constexpr std::string_view kSpellings[] = {
    "b1 ? bool bool_",
    "i1 b int8 byte",
    "i2 h int16 short",
    "i4 i int32 intc",
    "i8 l q p n int64 int int_ intp long longlong",
    "f2 e float16 half",
    "V2",
    "f4 f float32 single",
    "f8 d float64 float double",
    "u1 B uint8 ubyte",
    "u2 H uint16 ushort",
    "u4 I uint32 uintc",
    "u8 L Q P N uint64 uint uintp ulong ulonglong",
    "V1",
    "f1"};
static_assert(std::size(kSpellings) == kDTypes.size());

std::optional<DType> findType(std::string_view name) {
  for (size_t i = 0; i < kDTypes.size(); ++i)
    if (std::ranges::count(split(kSpellings[i], ' '), name))
      return static_cast<DType>(i);
  return std::nullopt;
}

bool isFloat8(DType type) { return isFloat(type) && byteSize(type) == 1; }

/// The text of `key`'s value in the header, which is a Python dict; of a
/// string or tuple, what is inside it.
std::optional<std::string_view> field(std::string_view header,
                                      std::string_view key) {
  size_t at = std::min(header.find(cat("'", key, "'")),
                       header.find(cat("\"", key, "\"")));
  at = header.find_first_not_of(": \t", header.find(':', at));
  if (at == std::string_view::npos)
    return std::nullopt;
  char open = header[at];
  bool enclosed = open == '(' || open == '\'' || open == '"';
  size_t end = enclosed ? header.find(open == '(' ? ')' : open, ++at)
                        : header.find_first_of(", }", at);
  if (end == std::string_view::npos)
    return std::nullopt;
  return header.substr(at, end - at);
}

std::optional<std::vector<int64_t>> parseShape(std::string_view text) {
  std::vector<std::string_view> items = split(text, ',');
  if (items.size() > 1 && items.back().empty())
    items.pop_back();
  std::vector<int64_t> shape;
  for (std::string_view item : items) {
    // Python 2 wrote long integers with a suffix.
    std::optional<int64_t> size = parseInteger(item.substr(0, item.find('L')));
    if (!size)
      return std::nullopt;
    shape.push_back(*size);
  }
  return shape;
}

/// Fills `array` from elements whose first index changes fastest.
void copyFromFortranOrder(Array &array, std::string_view data) {
  size_t width = byteSize(array.type);
  for (size_t i = 0; i < array.size(); ++i) {
    size_t target = 0;
    size_t rest = i;
    for (int64_t size : array.shape) {
      target = target * size + rest % size;
      rest /= size;
    }
    std::memcpy(&array.bytes[target * width], &data[i * width], width);
  }
}

} // namespace

Array readNpy(const std::string &path, std::optional<DType> wanted) {
  std::string contents = readFile(path);
  std::string_view rest = contents;
  auto reject = [&](const auto &...parts) {
    fail(ErrorKind::File, "'", path, "' ", parts...);
  };
  auto take = [&](size_t count) {
    if (rest.size() < count)
      reject("is truncated: it ends inside its header");
    std::string_view taken = rest.substr(0, count);
    rest.remove_prefix(count);
    return taken;
  };

  if (!rest.starts_with(kMagic) && !kMagic.starts_with(rest))
    reject("is not a .npy file");
  int version = static_cast<uint8_t>(take(kMagic.size() + 2)[kMagic.size()]);
  if (version < 1 || version > 3)
    reject("has .npy format ", version, ", and tw reads 1 to 3");
  uint32_t length = 0;
  std::string_view lengthBytes = take(version == 1 ? 2 : 4);
  std::memcpy(&length, lengthBytes.data(), lengthBytes.size());
  std::string_view header = take(length);

  std::string_view descr = field(header, "descr").value_or("");
  std::string_view order = field(header, "fortran_order").value_or("");
  auto shape = parseShape(field(header, "shape").value_or("?"));
  if (descr.empty() || (order != "True" && order != "False") || !shape)
    reject("has a damaged header");
  std::string_view name = descr.substr(descr.find_first_of("<>|=") == 0);
  std::optional<DType> found = findType(name);
  if (!found)
    fail(ErrorKind::File, "'", path, "' has dtype ", descr,
         "; tw reads bool, integers and floats");
  DType type = *found;
  // ml_dtypes saves most of its 8-bit types under this one name.
  if (name == "V1") {
    if (!wanted || !isFloat8(*wanted))
      reject("has dtype ", descr,
             ", which does not say what its bytes are; name the type, as in ",
             path, ":f8E4M3FN");
    type = wanted.value_or(type);
  }
  std::optional<size_t> bytes = denseBytes(type, *shape);
  if (!bytes)
    reject("has the impossible shape [", join(*shape), "]");
  if (rest.size() < *bytes)
    reject("is truncated: shape [", join(*shape), "] needs ", *bytes,
           " bytes, and it holds ", rest.size());

  Array array(type, *shape);
  if (order == "True")
    copyFromFortranOrder(array, rest);
  else
    rest.copy(array.bytes.data(), *bytes);
  for (size_t at = 0; descr[0] == '>' && at < *bytes; at += byteSize(type))
    std::reverse(&array.bytes[at], &array.bytes[at] + byteSize(type));
  if (wanted && *wanted != type)
    return array.convertTo(*wanted);
  return array;
}

void writeNpy(const std::string &path, const Array &array) {
  if (array.type == DType::BF16 || isFloat8(array.type))
    return writeNpy(path, array.convertTo(DType::F32));
  std::string header =
      cat("{'descr': '", byteSize(array.type) == 1 ? "|" : "<",
          kSpellings[static_cast<size_t>(array.type)].substr(0, 2),
          "', 'fortran_order': False, 'shape': (", join(array.shape),
          array.shape.size() == 1 ? "," : "", "), }");
  // The data starts at a multiple of 64 bytes, after a newline.
  header.append(63 - (kMagic.size() + 4 + header.size()) % 64, ' ');
  header += '\n';
  std::string versionAndLength = {1, 0, static_cast<char>(header.size()),
                                  static_cast<char>(header.size() >> 8)};
  writeOutput(path,
              cat(kMagic, versionAndLength, header,
                  std::string_view(array.bytes.data(), array.bytes.size())));
}

} // namespace tilewright::tool
