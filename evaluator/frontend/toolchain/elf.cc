#include "evaluator/frontend/toolchain/elf.h"

#include <elf.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "absl/strings/match.h"
#include "base/limits.h"

namespace kernseal {
namespace {

using Sections = std::vector<Elf64_Shdr>;

// A section counts as no larger than this, so that the sum over all of them cannot overflow.
constexpr uint64_t kLargestSectionBytes = uint64_t{1} << 40;

absl::Status Malformed() { return Invalid("the binary is not a well-formed ELF file"); }

absl::StatusOr<absl::string_view> Slice(absl::string_view bytes, uint64_t offset, uint64_t size) {
  if (offset > bytes.size() || size > bytes.size() - offset) return Malformed();
  return bytes.substr(offset, size);
}

// One or more entries, copied out of the file since they may not be aligned there.
template <typename Entry>
absl::StatusOr<std::vector<Entry>> ReadTable(absl::string_view file, uint64_t offset,
                                             uint64_t bytes) {
  ASSIGN_OR_RETURN(const absl::string_view slice, Slice(file, offset, bytes));
  if (bytes == 0 || bytes % sizeof(Entry) != 0) return Malformed();

  std::vector<Entry> table(bytes / sizeof(Entry));
  std::memcpy(table.data(), slice.data(), bytes);
  return table;
}

absl::StatusOr<Elf64_Ehdr> ReadHeader(absl::string_view file) {
  ASSIGN_OR_RETURN(const auto headers, ReadTable<Elf64_Ehdr>(file, 0, sizeof(Elf64_Ehdr)));
  const Elf64_Ehdr& header = headers[0];

  const bool is_elf64 = absl::StartsWith(file, ELFMAG) && header.e_ident[EI_CLASS] == ELFCLASS64;
  if (!is_elf64 || header.e_shentsize != sizeof(Elf64_Shdr)) return Malformed();
  return header;
}

absl::StatusOr<Sections> ReadSections(absl::string_view file, const Elf64_Ehdr& header) {
  const uint64_t bytes = header.e_shnum * sizeof(Elf64_Shdr);
  ASSIGN_OR_RETURN(Sections sections, ReadTable<Elf64_Shdr>(file, header.e_shoff, bytes));

  // ELF allows one. With more, a small file could have the same symbols read again and again.
  const auto symbol_tables =
      std::ranges::count(sections, Elf64_Word{SHT_SYMTAB}, &Elf64_Shdr::sh_type);
  if (symbol_tables > 1) return Malformed();
  return sections;
}

// The name at `offset` of the section with the index `string_table`.
absl::StatusOr<std::string> ReadName(absl::string_view file, const Sections& sections,
                                     uint32_t string_table, uint32_t offset) {
  if (string_table >= sections.size()) return Malformed();
  const Elf64_Shdr& section = sections[string_table];
  ASSIGN_OR_RETURN(const absl::string_view names, Slice(file, section.sh_offset, section.sh_size));

  if (offset >= names.size()) return Malformed();
  const absl::string_view start = names.substr(offset, limits::kElfNameBytes);
  return std::string(start.substr(0, start.find('\0')));
}

absl::StatusOr<std::vector<ElfSummary::Import>> ReadImports(absl::string_view file,
                                                            const Sections& sections,
                                                            const Elf64_Shdr& symbol_table) {
  ASSIGN_OR_RETURN(const auto symbols,
                   ReadTable<Elf64_Sym>(file, symbol_table.sh_offset, symbol_table.sh_size));
  const uint32_t string_table = symbol_table.sh_link;

  std::vector<ElfSummary::Import> imports;
  for (const Elf64_Sym& symbol : symbols) {
    if (symbol.st_shndx != SHN_UNDEF) continue;
    ASSIGN_OR_RETURN(std::string name, ReadName(file, sections, string_table, symbol.st_name));
    if (name.empty()) continue;

    const bool is_thread_local = ELF64_ST_TYPE(symbol.st_info) == STT_TLS;
    imports.push_back({std::move(name), is_thread_local});
    if (imports.size() > limits::kImports) {
      return Invalid("the binary has more than ", limits::kImports, " imports");
    }
  }
  return imports;
}

}  // namespace

absl::StatusOr<ElfSummary> SummarizeElf(absl::string_view file) {
  ASSIGN_OR_RETURN(const Elf64_Ehdr header, ReadHeader(file));
  ASSIGN_OR_RETURN(const Sections sections, ReadSections(file, header));

  ElfSummary summary;
  for (const Elf64_Shdr& section : sections) {
    ASSIGN_OR_RETURN(const std::string name,
                     ReadName(file, sections, header.e_shstrndx, section.sh_name));
    if (name.starts_with(".nv.global")) {
      summary.global_bytes += std::min<uint64_t>(section.sh_size, kLargestSectionBytes);
    }

    if (section.sh_type == SHT_SYMTAB) {
      ASSIGN_OR_RETURN(summary.imports, ReadImports(file, sections, section));
    }
  }
  return summary;
}

}  // namespace kernseal
