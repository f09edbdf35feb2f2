#include "evaluator/frontend/toolchain/elf.h"

#include <elf.h>

#include <algorithm>

#include "absl/strings/match.h"
#include "base/limits.h"

namespace kernseal {
namespace {

absl::Status Malformed() { return Invalid("the binary is not a well-formed ELF file"); }

absl::StatusOr<absl::string_view> Slice(absl::string_view bytes, uint64_t offset, uint64_t size) {
  if (offset > bytes.size() || size > bytes.size() - offset) return Malformed();
  return bytes.substr(offset, size);
}

template <typename T>
absl::StatusOr<std::vector<T>> Table(absl::string_view file, uint64_t offset, uint64_t bytes) {
  ASSIGN_OR_RETURN(const absl::string_view slice, Slice(file, offset, bytes));
  if (bytes == 0 || bytes % sizeof(T) != 0) return Malformed();
  std::vector<T> table(bytes / sizeof(T));
  std::memcpy(table.data(), slice.data(), bytes);
  return table;
}

absl::StatusOr<std::string> Name(absl::string_view file, const std::vector<Elf64_Shdr>& sections,
                                 uint32_t table, uint32_t offset) {
  if (table >= sections.size()) return Malformed();
  ASSIGN_OR_RETURN(const absl::string_view names,
                   Slice(file, sections[table].sh_offset, sections[table].sh_size));
  if (offset >= names.size()) return Malformed();
  const absl::string_view start = names.substr(offset, 1024);
  return std::string(start.substr(0, start.find('\0')));
}

}  // namespace

absl::StatusOr<ElfSummary> SummarizeElf(absl::string_view file) {
  ASSIGN_OR_RETURN(const auto headers, Table<Elf64_Ehdr>(file, 0, sizeof(Elf64_Ehdr)));
  const Elf64_Ehdr& header = headers[0];
  if (!absl::StartsWith(file, ELFMAG) || header.e_ident[EI_CLASS] != ELFCLASS64 ||
      header.e_shentsize != sizeof(Elf64_Shdr)) {
    return Malformed();
  }
  ASSIGN_OR_RETURN(const auto sections,
                   Table<Elf64_Shdr>(file, header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr)));
  if (std::ranges::count(sections, Elf64_Word{SHT_SYMTAB}, &Elf64_Shdr::sh_type) > 1)
    return Malformed();
  ElfSummary summary;
  for (const Elf64_Shdr& section : sections) {
    ASSIGN_OR_RETURN(const std::string name,
                     Name(file, sections, header.e_shstrndx, section.sh_name));
    if (name.starts_with(".nv.global"))
      summary.global_bytes += std::min<uint64_t>(section.sh_size, uint64_t{1} << 40);
    if (section.sh_type != SHT_SYMTAB) continue;
    ASSIGN_OR_RETURN(const auto symbols,
                     Table<Elf64_Sym>(file, section.sh_offset, section.sh_size));
    for (const Elf64_Sym& symbol : symbols) {
      if (symbol.st_shndx != SHN_UNDEF) continue;
      ASSIGN_OR_RETURN(std::string import, Name(file, sections, section.sh_link, symbol.st_name));
      if (!import.empty())
        summary.imports.push_back({std::move(import), ELF64_ST_TYPE(symbol.st_info) == STT_TLS});
      if (summary.imports.size() > limits::kImports)
        return Invalid("the binary has more than ", limits::kImports, " imports");
    }
  }
  return summary;
}

}  // namespace kernseal
