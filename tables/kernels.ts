// Which kernels are communication, by their names, mangled or not.

/** The kernels that run the collectives and messages of RCCL and NCCL. */
const operations = /^(?:void |_Z\d+)?(?:[nr]ccl(?:Dev|Symk?Dev|Generic)?Kernel|mscclKernel|rccl_main_kernel)/;

/** Those libraries' names at the start of a word, which `syncClocks` is not. */
const libraries = /(?<![A-Za-z])(?:[nr]|ms)ccl|(?:[NR]|Ms)ccl|(?<![A-Z])(?:[NR]|MS)CCL/;

/** Each rank of a communicator runs one for each operation, so they can be matched where no call was recorded. */
export const runsRcclOperation = (name: string): boolean => operations.test(name);

/** Its time is not computing. This takes in the libraries' helpers, and others' kernels that are built on them. */
export const isCommunicationKernel = (name: string): boolean => libraries.test(name);
