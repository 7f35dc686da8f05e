
'use strict';
// A link into a folded part unfolds it.
function reveal() {
  const target = document.getElementById(location.hash.slice(1));
  const fold = target && target.closest('details');
  if (!fold) return;
  fold.open = true;
  fold.scrollIntoView();
}
addEventListener('hashchange', reveal);
reveal();

// The list of tests. All text goes in through textContent, so none of it is markup.
const data = document.getElementById('data');
if (data) {
  const form = document.getElementById('filter');
  const fields = form.elements;
  const rows = document.getElementById('rows');
  const more = document.getElementById('more');
  const rank = { failed: 0, skipped: 1, passed: 2, reused: 3 };
  const jobs = JSON.parse(data.textContent);
  const tests = jobs.flatMap(job => job.cases.map(([name, status, ms, remark]) =>
    ({ job: job.id, name, key: name.toLowerCase(), status, ms, remark })));
  let chosen = [];

  const add = (parent, tag, text, look) => parent.appendChild(
    Object.assign(document.createElement(tag), { textContent: text, className: look || '' }));

  const showMore = count => {
    for (const test of chosen.slice(rows.children.length, rows.children.length + count)) {
      const row = add(rows, 'tr', '');
      add(add(row, 'td', ''), 'span', test.status, 'badge ' + test.status);
      const name = add(row, 'td', '');
      add(name, 'code', test.name);
      if (test.remark) add(name, 'div', test.remark, 'dim');
      add(row, 'td', test.job, 'dim');
      add(row, 'td', test.ms < 1000 ? test.ms + ' ms' : (test.ms / 1000).toFixed(2) + ' s', 'number');
    }
    more.hidden = rows.children.length === chosen.length;
    document.getElementById('count').textContent = `${chosen.length} of ${tests.length}`;
  };

  const choose = () => {
    const text = fields.text.value.toLowerCase();
    const status = fields.status.value;
    const job = fields.job.value;
    chosen = tests.filter(test =>
      test.key.includes(text) && (!status || test.status === status) && (!job || test.job === job));
    chosen.sort(fields.order.value === 'time' ? (a, b) => b.ms - a.ms
                                              : (a, b) => rank[a.status] - rank[b.status]);
    rows.replaceChildren();
    showMore(100);
  };

  for (const job of jobs) add(fields.job, 'option', job.id);
  form.addEventListener('input', choose);
  form.addEventListener('submit', event => event.preventDefault());
  more.addEventListener('click', () => showMore(1000));
  for (const link of document.querySelectorAll('a.job[href="#tests"]')) {
    link.addEventListener('click', () => {
      fields.job.value = link.dataset.job;
      choose();
    });
  }
  choose();
}
