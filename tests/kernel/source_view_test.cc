// The analyzer must see the text that the driver compiles, wherever that is the driver's to decide.
#include "tests/support/source_view.h"

#include <filesystem>

namespace clsan {
namespace {

class SourceView : public LayerTest {
 protected:
  SourceView() {
    std::string name = std::filesystem::temp_directory_path() / "clsan-view-XXXXXX";
    folder_ = mkdtemp(name.data());
    std::filesystem::current_path(folder_);
  }
  ~SourceView() override {
    std::filesystem::current_path(before_);
    std::filesystem::remove_all(folder_);
  }

  void Compare(cl_program program) {
    ExpectSameValues(*this, program);
    EXPECT_THAT(Take(), testing::ElementsAre(Breaks(kKernelBounds, "stored[31] + 32")));
  }
  void Compare(const std::string& values, const std::string& before, const std::string& options = "") {
    cl_program program = Build(KernelThatStores(values, before), options);
    ASSERT_CL(error);
    Compare(program);
  }
  // For what only some drivers take.
  void CompareIfItBuilds(const std::string& values, const std::string& before, const std::string& options) {
    SCOPED_TRACE(options);
    cl_program program = Build(KernelThatStores(values, before), options);
    if (error == CL_SUCCESS) Compare(program);
    Take();
  }

 private:
  std::filesystem::path before_ = std::filesystem::current_path(), folder_;
};

TEST_F(SourceView, PlainOptions) {
  Compare("A, B, C(3), HASH(D), E", "", "-DA=1 -D  B -D C(x)=x*2 -DD= -DE=1 -DE=2");
  CompareIfItBuilds("HASH(A), HASH(B)", "", "-DA=1 -UA -U B -DB=2");
}

TEST_F(SourceView, QuotedOptions) {
  Compare("HASH(A), HASH(B), HASH(C), HASH(D), HASH(E(1, 2)), HASH(F), HASH(G), HASH(H), HASH(I)", "",
          R"(-DA="0" -D B="1 +  2 - 3" -D"C=1 -DD=2" -D "E(x, y)=x + y" -DF=a"b"c -DG='a' -DH='\n' -DI="")");
  for (const char* options :
       {R"(-DA=\"one\")", R"(-DA="\"one two\"")", R"("-DA=1 -DB=2")", R"(-DA=one\ two)", "-DA='one two'"})
    CompareIfItBuilds("sizeof(QUOTE(A)), SIZE(A), SIZE(B)", "#define SIZE(x) sizeof(QUOTE(x))", options);
}

TEST_F(SourceView, WhiteSpaceInOptions) {
  Compare("HASH(A), HASH(B), HASH(C), HASH(D)", "", "-DA=1\t-DB=2\n  -DC=3\n-DD=4");
}

TEST_F(SourceView, OptionsAgainstTheDriversMacros) {
  Compare("__OPENCL_VERSION__, M_PI * 100, HASH(cl_khr_byte_addressable_store), HASH(fdim)", "",
          "-D__OPENCL_VERSION__=7 -DM_PI=3 -Dcl_khr_byte_addressable_store=5 -Dfdim=fdim");
}

TEST_F(SourceView, CompilerOperators) {
  Compare(
      "A, B, C, D, __has_builtin(__builtin_ia32_rdtsc), HAS(__builtin_elementwise_sin), "
      "__has_attribute(PACKED), __has_builtin(EXPECT), __has_feature(c_alignas), "
      "__has_extension(c_fixed_enum), "
      "__is_identifier(typeof_unqual), __is_target_arch(x86_64), __has_warning(\"-Wunsafe-buffer-usage\")",
      R"(#define HAS(x) __has_builtin(x)
#define PACKED packed
#define EXPECT __builtin_expect
#if HAS(__builtin_ia32_pause)
#define A 1
#elif __is_target_arch(spir64)
#define A 2
#else
#define A 3
#endif
#if defined __has_c_attribute && __has_c_attribute(fallthrough)
#define B 1
#else
#define B 2
#endif
#ifdef __has_embed
#define C 1
#else
#define C 2
#endif
#ifdef __has_constexpr_builtin
#define D 1
#else
#define D 2
#endif)");
}

TEST_F(SourceView, NamesInConditions) {
  Compare("A, B, C, __clang_major__, sizeof(__INT64_TYPE__)", R"(#pragma clang diagnostic ignored "-Wundef"
#if POCL_DEVICE_ADDRESS_BITS || __SPIR64__
#define A 1
#else
#define A 2
#endif
#if defined _OPENCL_BASE_H_ || defined _OPENCL_H_
#define B 1
#else
#define B 2
#endif
#if CLK_GLOBAL_MEM_FENCE > 1 && INT_MAX > 9
#define C 1
#else
#define C 2
#endif)");
}

TEST_F(SourceView, QuotedAndPastedMacrosOfTheDriver) {
  Compare(
      "HASH(INT_MAX), HASH(NULL), HASH(as_int(x)), HASH(min), JOIN(1, CHAR_BIT), JOIN(my_, max)(4), max(1, "
      "2)",
      "int JOIN(my_, max)(int x) { return x; }");
}

TEST_F(SourceView, PlacesInTheSource) {
  PutFile("inc/outer.h",
          "#include \"inner.h\"\nint outer(void) { return HASH(__FILE__ __LINE__ __INCLUDE_LEVEL__ "
          "__COUNTER__); }");
  PutFile("inc/inner.h", "int inner(void) { return HASH(__FILE__ __FILE_NAME__ __INCLUDE_LEVEL__); }");
  PutFile("here.h", "int here(void) { return hash_of(__FILE__); }");
  Compare("outer(), inner(), here(), HASH(__FILE__ __FILE_NAME__ __BASE_FILE__ __LINE__ __COUNTER__)",
          "#include <outer.h>\n#include <here.h>\n#line 70 \"some/zebra.cl\"", "-I inc");
}

TEST_F(SourceView, OrderOfHeaders) {
  for (const std::string name : {"angled", "quoted", "nested", "beside"}) {
    PutFile(name + ".h", "enum { " + name + " = 1 };");
    PutFile("first/" + name + ".h", "enum { " + name + " = 2 };");
  }
  PutFile("second/beside.h", "enum { beside = 3 };");
  PutFile("second/outer.h", "#include \"nested.h\"\n#include \"beside.h\"");
  Compare("angled, quoted, nested, beside", "#include <angled.h>\n#include \"quoted.h\"\n#include <outer.h>",
          "-I first -Isecond");
}

TEST_F(SourceView, QuotedFolders) {
  PutFile("a b/value.h", "#define A 1");
  PutFile("a b/only.h", "");
  PutFile("plain/value.h", "#define A 2");
  Compare("A, B", R"(#include <value.h>
#if __has_include(<only.h>) && !__has_include("nowhere.h")
#define B 1
#else
#define B 2
#endif)",
          R"(-I "a b" -I plain)");
}

TEST_F(SourceView, EmbeddedHeaders) {
  PutFile("both.h", "#define A 1");
  PutFile("inc/other.h", "#define B 1");
  const cl_program headers[] = {Source("#define A 2"), Source("#define B 2")};
  const char* names[] = {"both.h", "other.h"};
  cl_program part = Source(KernelThatStores("A, B", "#include \"both.h\"\n#include <other.h>"));
  ASSERT_CL(clCompileProgram(part, 0, nullptr, "-I inc -w", 2, headers, names, nullptr, nullptr));
  Compare(Keep(clLinkProgram(context, 0, nullptr, "", 1, &part, nullptr, nullptr, nullptr)));
}

TEST_F(SourceView, WorkingFolderOfEachBuild) {
  PutFile("one/value.h", "#define A 1");
  PutFile("two/value.h", "#define A 2");
  for (const char* folder : {"one", "two"}) {
    std::filesystem::current_path(folder);
    cl_program program = Build(KernelThatStores("A", "#include \"value.h\""), "-I .");
    std::filesystem::current_path("..");
    Compare(program);
  }
}

}  // namespace
}  // namespace clsan
