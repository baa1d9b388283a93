// The `node` of a stand-in image. It starts conda-forge's libnode from the file SNAPSHOT.

// This is node::Start.
int start_node(int argc, char **argv) __asm__("_ZN4node5StartEiPPc");

int main(int argc, char **argv) {
  // Node writes its title from the first argument to the last, so the added one must not be the last.
  if (argc == 1) return start_node(argc, argv);

  char *arguments[argc + 2];
  arguments[0] = argv[0];
  arguments[1] = "--snapshot-blob=" SNAPSHOT;
  for (int index = 1; index <= argc; index++) arguments[index + 1] = argv[index];
  return start_node(argc + 1, arguments);
}
