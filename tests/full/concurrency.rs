//! A command that runs while others use the engine.

use crate::support::*;

#[test]
fn prune_works_while_someone_removes_images() {
    let (project, count) = (Project::new(), 60);
    let import = "echo $n >n && tar -c n | docker import - smith-test/going:$n";
    exec("sh", &["-c", &format!("cd {} && for n in $(seq {count}); do {import}; done", project.root.display())]);
    std::thread::scope(|scope| {
        let removing = scope.spawn(|| (1..=count).for_each(|n| remove_image(&format!("smith-test/going:{n}"))));
        while !removing.is_finished() {
            project.json(&["prune"], 0);
        }
    });
}
