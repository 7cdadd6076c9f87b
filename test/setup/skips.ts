// A reporter that names every skipped test, and fails the run for one that lacks what set-up should have installed.

/** What no install can supply. A skipped test says so in its title, in its suite's, or in the note given to `skip`. */
const excuses = /\.\.\/shared|\bneeds? (a CUDA toolkit|a GPU|another gfortran|mount namespaces)/;

export default class SkipsReporter {
  onTestRunEnd(modules) {
    const skipped = modules.flatMap((module) => [...module.children.allTests('skipped')]);
    for (const test of skipped) {
      const title = [test.fullName, test.result().note].filter(Boolean).join(': ');
      const isExcused = excuses.test(title);
      console.error(`${isExcused ? 'skipped' : 'FAIL, skipped for no reason that CI allows'}: ${title}`);
      if (!isExcused) process.exitCode = 1;
    }
  }
}
