#include "tests/support/scenario.h"

int main(int argc, char** argv) {
  if (argc == 3 && std::string_view(argv[1]) == "--scenario") {
    clsan::Session session;
    clsan::Scenarios().at(argv[2])(session);
    return testing::UnitTest::GetInstance()->ad_hoc_test_result().Failed() ? 99 : 0;
  }
  setenv("OPENCL_LAYERS", CLSAN_BUILD_DIR "/lib/libclsan.so", 0);
  setenv("CLSAN_OPTIONS", "notes=1:hang_seconds=1", 0);
  testing::InitGoogleMock(&argc, argv);
  return RUN_ALL_TESTS();
}
