// Indices that stay inside their buffer, but not inside their own array.
#include "tests/support/snippets.h"

namespace clsan {
namespace {

constexpr const char* kTypes =
    "typedef struct { int name[7]; int length; } Record; typedef struct { int count; int data[4]; } List;"
    "typedef struct { List list; int grid[2][3]; int end; } Nest; typedef struct { int n; List list; } "
    "Outer;";
constexpr const Rule* kRule = &kKernelMemberBounds;

SNIPPETS(Members,
         {"Member", "((global Record*)a)->name[n] = 1;", kRule, 6, 7, "the member name with 7", kTypes},
         {"Negative", "a[0] = ((global Record*)a + 1)->name[n];", kRule, 0, -2, "name with -2", kTypes},
         {"Private", "Record r = {{0}}; r.name[n]++; a[0] = r.length;", kRule, 6, 7, "0 to 6", kTypes},
         {"Atomic", "atomic_inc(&((global Record*)a)->name[n]);", kRule, 6, 7, "name", kTypes},
         {"Row", "local int tile[2][8]; tile[0][n] = 1;", kRule, 7, 8, "a row of tile with 8"},
         {"RowBehindPointer", "a[0] = ((global int (*)[4])a)[1][n];", kRule, 3, 4, "row of a"},
         {"MiddleAxis", "int c[2][2][2] = {0}; a[0] = c[0][n][0];", kRule, 1, 2, "row of c"},
         {"RowOfMember", "((global Nest*)a)->grid[0][n] = 1;", kRule, 2, 3, "row of grid", kTypes},
         {"LastOfAnInnerStruct", "((global Nest*)a)->list.data[n] = 1;", kRule, 3, 4, "data", kTypes},
         {"LastInAnArray", "((global List*)a)[1].data[n] = 1;", kRule, 3, 4, "data", kTypes},
         {"OutsideTheObjectToo", "((global Record*)a)->name[n] = 1;", &kKernelBounds, 6, 64, "a[64]", kTypes},
         {"Flexible", "((global List*)a)->data[n] = (*(global Outer*)a).list.data[n];", nullptr, 9, 0, "",
          kTypes},
         {"Addresses", "int t[2][4] = {0}; vstore4(vload4(0, &t[0][n]), 0, a);", nullptr, 4});

BOUNDARY(MemberAccess, StillHappens, kKernelMemberBounds, "went through") {
  cl_mem buffer = Buffer(32);
  Run(std::string(kTypes) + "kernel void k(global Record* r, int n) { r->name[n] = 5; }", {1}, {}, buffer,
      6 + bad);
  EXPECT_EQ(Read(buffer)[6 + bad], 5);
}

}  // namespace
}  // namespace clsan
