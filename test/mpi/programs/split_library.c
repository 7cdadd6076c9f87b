// The front of a stand-in for Open MPI 6, whose libmpi has the functions but not the variables. Behind it lies a copy
// of a real libmpi in which PMPI_Comm_rank has been renamed.
int MPI_Comm_rank(void* communicator, int* rank);

int PMPI_Comm_rank(void* communicator, int* rank) { return MPI_Comm_rank(communicator, rank); }
int QMPI_Comm_rank(void* communicator, int* rank) { return MPI_Comm_rank(communicator, rank); }
