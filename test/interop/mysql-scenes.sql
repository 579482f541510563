-- Statements that MySQL and MariaDB answer alike, one a line. Each runs on the store and on MariaDB.
-- Numbers
select 1, -1, 1.50, .5, 1e3, 'a', null, TRUE, 9223372036854775807, 12345678901234567890.123
select 7/2, 1/3, 2/3, 1.0/3, 1/3*3, 7 div 2, -7 div 2, 7 % 3, -7 mod 3, 7.5 % 2, 1/0, 1 div 0, 1 % 0, 1e0/4
select 0.1+0.2, 0.1+0.2=0.3, 0.1e0+0.2e0, 1.10*2.5, 1.005-1, '3'+4, '3abc'+1, 'abc'+1, '1.5'*2, - -2, 2+3*4, (2+3)*4
select 9223372036854775807 + 1
select cast(0 as unsigned) - 1
select 1e308*10
select 5 & 3, 5 | 3, 5 ^ 3, 1 << 4, 256 >> 2, ~0, bit_count(255), 0x41, 0x41 + 0, b'101' + 0
select round(2.5), round(-2.5), round(2.5e0), round(1.005, 2), round(1234.5, -2), round(15, -1), truncate(1.999, 1), floor(-1.5), ceil(1.2), abs(-3.20), sign(-2)
select pow(2, 10), sqrt(16), sqrt(-1), exp(0), ln(0), log(2, 8), log10(1000), pi(), format(1234567.891, 2), format(-0.5, 0), mod(10, 4), 1e15, 1.5e-7, 123456789012345e0
select greatest(1, 2.5, 2), least('b', 'A'), greatest(1, null) is null, conv('ff', 16, 10), bin(5), oct(8), hex(255), hex('abc'), crc32('a')
select cast('12.7' as signed), cast(12.7 as signed), cast(-1 as unsigned), cast(1.005 as decimal(5,2)), cast(1000 as decimal(3,1)), cast(12 as char), convert('1.5', double)
-- Logic and comparison
select 1 || 0, 0 || 0, 1 && null, 0 && null, not 1, !0, 1 xor 1, null is null, 0 is false, null is not true, null <=> null, 1 <=> null, not 1 = 2
select 'a' = 'A', 'é' = 'E', 'a' < 'B', binary 'a' = 'A', 'a' = 'A' collate utf8mb4_bin, '10' = 10, '10' < '9', '10' < 9, 'abc' = 0, strcmp('a', 'B')
select 2 in (1, 2), 3 in (1, null), 3 not in (1, 2), 'A' in ('a'), (1, 2) in ((1, 2), (3, 4)), (1, 2) < (1, 3), (1, 2) = (1, null), 2 between 1 and 3, 'b' not between 'A' and 'C'
select 'Emma' like 'e%', 'Emma' like '_mm_', 'a%' like 'a\%', 'ab' like 'a|%' escape '|', 'Emma' like binary 'e%', 10 like '1%', 'abc' regexp '^A.c$', 'abc' not regexp '[[:digit:]]'
select case 2 when 1 then 'a' when 2 then 'b' end, case when 0 then 1 else 2.5 end, if(0.1, 1, 'x'), ifnull(null, 2), coalesce(null, 1, 2.50), nullif('a', 'A'), field('B', 'a', 'b'), elt(2, 'a', 'b')
-- Strings
select concat('a', 1, 2.50), concat('a', null), concat_ws('-', 'a', null, 'b'), length('é'), char_length('é😀') l, upper('éa'), lower('ÉA'), reverse('a😀b') r, 'a' 'b', 'it''s', "q\"", 'a\0b' z, 'a\nb'
select substring('hello', 2), substr('hello', -3, 2), substring('hello' from 2 for 2), substring('hello', 0), left('hello', 2), right('hello', 9), substring_index('a.b.c', '.', -2), insert('hello', 2, 2, 'XX')
select trim('  a '), trim(leading 'x' from 'xxax'), trim(both from ' a '), ltrim(' a '), rtrim(' a '), lpad('5', 3, '0'), rpad('abc', 2, '.'), repeat('ab', 2), space(2), replace('aAa', 'a', 'b')
select locate('L', 'hello'), locate('l', 'hello', 4), instr('hello', 'z'), position('e' in 'hello'), find_in_set('b', 'a,b'), ascii('A'), quote('a\'b'), regexp_replace('a1b22', '[0-9]+', '#'), regexp_substr('a12', '[0-9]+')
select md5('a'), sha1('a'), sha2('a', 256), to_base64('abc'), from_base64('YWJj'), unhex('4142'), char(65, 66), inet_aton('10.0.0.1'), inet_ntoa(167772161), length(x''), length(uuid())
-- Dates
select date('2024-02-29 10:00:00'), year('2024-02-29'), month('2024-02-29'), day(20240229), hour('10:11:12'), minute('2024-01-01 10:11:12'), quarter('2024-05-01'), date('2023-02-29'), date('x')
select dayofweek('2024-02-29'), weekday('2024-02-29'), dayofyear('2024-12-31'), dayname('2024-02-29'), monthname('2024-02-29'), last_day('2023-02-10'), to_days('2024-01-01'), from_days(739251), makedate(2024, 60)
select week('2021-01-01'), week('2021-01-01', 1), week('2021-01-01', 2), week('2021-01-01', 3), week('2024-12-31', 4), week('2024-12-31', 5), week('2024-12-31', 6), week('2021-01-01', 7), yearweek('2021-01-01'), weekofyear('2024-12-31')
select date_add('2024-01-31', interval 1 month), '2024-01-01' - interval 1 second, date '2024-01-01' + interval 36 hour, date_sub(date '2024-03-31', interval '1-1' year_month), adddate('2024-01-01', 31), timestamp '2024-01-01 00:00:00' + interval '1 2:03' day_minute
select datediff('2024-03-01', '2024-02-01 23:00:00'), timestampdiff(month, '2024-01-31', '2024-02-29'), timestampdiff(year, '2024-05-01', '2000-01-01'), timestampdiff(hour, '2024-01-01', '2024-01-02 01:59:00'), timestampadd(day, 2, date '2024-01-01'), extract(year_month from '2024-02-03')
select date_format('2024-02-03 15:04:05', '%Y %y %m %c %M %b %d %e %D %j %W %a %H %h %l %i %s %p %T %r %U %v %%'), time_format('15:04:05', '%h:%i %p'), str_to_date('03/02/2024', '%d/%m/%Y'), str_to_date('Feb 3 2024 3:04 PM', '%b %e %Y %l:%i %p'), str_to_date('x', '%Y')
select timediff('10:00:00', '11:30:00'), addtime('2024-01-01 23:00:00', '2:00:00'), sec_to_time(3725), time_to_sec('01:02:05'), maketime(1, 2, 3), time('2024-01-01 10:11:12'), convert_tz('2024-01-01 00:00:00', '+00:00', '-05:30')
set time_zone = '+02:00'
select unix_timestamp('2024-01-01 02:00:00'), from_unixtime(1704067200), from_unixtime(0, '%Y %H'), timestampdiff(hour, utc_timestamp(), now()), curdate() = date(now())
set time_zone = '+00:00'
select cast('2024-1-2' as date), cast('2024-01-02' as datetime), cast('10:11' as time), cast('2024-01-02 03:04:05.678' as datetime(3)), date '2024-01-02' + 0, date '2024-01-02' = '2024-01-02 00:00:00'
-- JSON
select json_extract('{"a": [1, {"b": "x"}]}', '$.a[1].b') j, json_unquote(json_extract('{"a": "x"}', '$.a')), json_extract('[1, 2]', '$[*]') j2, json_extract('{}', '$.a') j3, json_length('[1, 2]'), json_valid('{'), json_type('1.5'), json_keys('{"a": 1}') j4
select json_object('a', 1, 'b', 'x') j, json_array(1, null, 'a', json_array()) j2, json_set('{"a": 1}', '$.b', 2) j3, json_remove('[1, 2]', '$[0]') j4, json_contains('[1, 2]', '1'), json_contains_path('{"a": 1}', 'one', '$.a'), json_array_append('[1]', '$', 2) j5, json_extract('[9007199254740993]', '$[0]') j6
-- Column types
create table kinds (id int unsigned not null auto_increment primary key, t tinyint, u tinyint unsigned, b bigint, d decimal(6,2), w decimal(30,10), f float, g double, c char(3), v varchar(5), x text, bl blob, bi binary(3), e enum('small','large','medium'), s set('a','b','c'), da date, dt datetime, ms datetime(3), ti time, y year, bt bit(4), ok boolean default true)
insert into kinds values (null, -128, 255, -9223372036854775808, 1234.565, 12345678901234567890.0123456789, 1.1, 0.1, 'ab ', 'héllo', 'a\0b', x'00ff', 'a', 'LARGE', 'c,a', '2024-1-2', '2024-01-02T03:04:05', '2024-01-02 03:04:05.678', '-100:02:03', 24, b'101', false)
insert into kinds (t, d, w, e, s, bl, v, da, dt, ti, x) values ('12', '3', 0.1, 3, 6, '', 12.5, 20240102, '2024-01-02', 1234, '')
insert into kinds (t, e, w) values (2.5, 'small', -5)
insert into kinds () values ()
select * from kinds
select id, w + 0.0000000001, w * 2, w > 12345678901234567890.0123456788, cast(e + 0 as signed), cast(s + 0 as signed), bt + 0, f > 1.1, d / 3, da + interval 1 day, ms - interval 1 second, length(x), hex(bl), bl = '' from kinds order by w, id
select e from kinds order by e
select max(e), min(w), sum(w), avg(d), sum(t), avg(t), max(dt), min(ti), sum(g), count(distinct da) from kinds
select id from kinds where da = '2024-01-02' and dt >= '2024-01-02' and dt < '2024-01-02 03:00' and ti = '00:12:34' and e = 3 and find_in_set('b', s)
insert into kinds (t) values (128)
insert into kinds (u) values (-1)
insert into kinds (t) values ('abc')
insert into kinds (t) values ('1x')
insert into kinds (d) values (10000)
insert into kinds (v) values ('toolong')
insert into kinds (e) values ('huge')
insert into kinds (s) values ('a,z')
insert into kinds (da) values ('2023-02-29')
insert into kinds (dt) values ('yesterday')
insert into kinds (t) values (1/0)
insert into kinds (x) values (x'ff')
insert ignore into kinds (t, v, e, da, d) values (999, 'toolong', 'huge', 'x', 1e9)
select t, v, e, da, d from kinds where id = last_insert_id()
-- Tables, keys and writes
create table authors (id int auto_increment, name varchar(40) not null, land char(2) default 'GB', primary key (id), unique key one_name (name)) engine=InnoDB auto_increment=10
create table books (id int primary key auto_increment, author_id int, title varchar(60) not null, price decimal(6,2) not null default 0 check (price >= 0), stock int not null default 0, constraint by_author foreign key (author_id) references authors (id) on delete cascade on update cascade)
create table loans (book_id int not null, who varchar(10), foreign key (book_id) references books (id))
create table authors (id int)
create table if not exists authors (id int)
create table bad (a int, a int)
create table bad (a int auto_increment)
create table bad (a int, primary key (b))
create table bad (a int default 'x')
insert into authors (name) values ('Austen'), ('Brontë'), ('Zola')
select last_insert_id(), row_count()
insert into authors set name = 'Eco', land = 'IT', id = 20
insert into authors (land) values ('FR')
insert into authors (name) values (null)
insert into authors (nope) values (1)
insert into authors values (1)
insert into books (author_id, title, price, stock) values (10, 'Emma', 2.5, 3), (10, 'persuasion', 4, 0), (11, 'Shirley', 7.25, 1), (12, 'Nana', 4, 9), (null, 'Beowulf', 1, 2), (12, 'EMMA', 9.99, 5)
insert into loans values (1, 'ann'), (1, 'Ann'), (3, 'bob')
insert into loans values (2, 'cy'), (99, 'dee')
delete from books where id = 1
delete from authors where id = 10
update books set price = -1 where id = 1
update authors set id = 13 where id = 12
select * from books
-- Queries
select b.title, a.name from books b join authors a on a.id = b.author_id order by b.title, b.id
select title, name from books left join authors on authors.id = author_id where name is null
select name, count(b.id) n, sum(price), avg(price), group_concat(title order by title desc separator '; ') from books b right join authors a on a.id = b.author_id group by a.id, name having n < 3 order by 2 desc, name
select * from (select id, name from authors) a join (select author_id id, title from books) b using (id) order by title, id
select * from (select 1 a, 2 b) x natural join (select 2 b, 3 c) y
select count(distinct title), count(distinct author_id, price), count(*), count(author_id), min(title), max(title), sum(distinct price), bit_or(stock), round(std(stock), 3) > 2 from books
select distinct upper(who) from loans order by 1
select count(*) from (select distinct who from loans) w
select lower(who) w, count(*) from loans group by w order by w
select sum(price), count(*), max(title), group_concat(title) from books where 0
select title, price * stock total from books having total > 7 order by total desc limit 1, 2
select title from books order by price desc, id limit 2 offset 1
select title from books where price > (select avg(price) from books) order by id
select title, (select name from authors where id = author_id) from books order by id
select (select id from authors)
select name from authors a where not exists (select 1 from books where author_id = a.id)
select name from authors where id in (select author_id from books) and id not in (select author_id from books where stock > 5) order by id
select id from books where price >= all (select price from books) or stock < any (select 1) order by id
select id from books where (title, stock) in (select 'emma', 5)
select title from books where id < 3 union select 'EMMA' union all select 'z' order by 1
(select id from books order by id desc limit 1) union (select 2.5) order by id
select author_id from books intersect select id from authors where land = 'gb' order by 1
select id from authors except select author_id from books
select 1 union select 1, 2
with dear as (select * from books where price > 3), n (total) as (select count(*) from dear) select title, total from dear, n order by id
with recursive up (n, f) as (select 1, 1 union all select n + 1, f * (n + 1) from up where n < 6) select * from up
select id, row_number() over (order by price desc, id), rank() over (order by price), sum(price) over (partition by author_id), sum(stock) over w, lag(title) over (order by id), max(title) over w from books window w as (order by id rows between 1 preceding and current row) order by id
select sql_calc_found_rows id from books order by id limit 2
select found_rows()
select id from books, authors
select nope from books
select * from nope
select * from books where count(*) > 1
select * from books, books
selec 1
select `books`.`title`, shop.books.id, /* a */ /*!40001 1 + */ 1 two from shop.`books` use index (primary) where id = '1' # b
set @a = 5, @b = 'x', @c = (select max(price) from books)
select @a + 1, @b, @c, @unset
select title, stock into @t, @s from books where id = 3
select @t, @s
create view stocked (book, worth) as select title, price * stock from books where stock > 0
select * from stocked where book like 'e%' order by worth
show full tables
-- Changes
update books set stock = stock + 1, price = stock where id <= 2
update books set stock = 1 where id in (2, 3)
update books set stock = 0 order by price desc limit 2
update books b join authors a on a.id = b.author_id set b.title = concat(title, '/', a.land), a.land = 'XX' where a.name = 'bronte'
update books set price = default where id = 5
update authors set name = 'ZOLA' where id = 10
update ignore authors set name = 'ZOLA' where id = 10
insert into authors (id, name) values (20, 'Eco') on duplicate key update land = 'IT'
insert into authors (id, name, land) values (20, 'x', 'FR'), (21, 'Woolf', 'GB') on duplicate key update land = values(land), name = concat(name, '!')
replace into authors values (21, 'eco!', 'DE')
insert ignore into authors values (21, 'again', 'DE'), (22, 'Mann', 'DE')
insert into loans select id, left(title, 3) from books where id > 3
delete from loans order by book_id desc limit 1
delete l from loans l join books b on b.id = l.book_id where b.author_id = 13
delete from authors where name = 'zola'
select * from books
select * from authors order by id
select * from loans order by 1, binary who
-- Transactions
begin
insert into loans values (2, 'one')
savepoint s
insert into loans values (2, 'two')
insert into loans values (2, 'ok'), (98, 'bad')
rollback to savepoint s
rollback to nope
commit
set autocommit = 0
delete from loans
rollback
insert into loans values (2, 'ddl')
create table copied as select id, title, price * 2 twice from books
rollback
set autocommit = 1
start transaction read only
delete from loans
commit
lock tables loans write
unlock tables
select who from loans where book_id = 2 order by who
-- Definitions
alter table copied add column n int not null default 7 after id, add primary key (id), change title name varchar(70), drop column twice
alter table copied add unique (n)
alter table copied modify name varchar(2)
alter table copied add z varchar(3) not null first, rename column n to m, rename to kept
create index by_name on kept (name(3))
drop index nope on kept
select * from kept
create table twin like kept
rename table twin to other
insert into other (id, z) values (1, 'a')
truncate table other
select count(*) from other
truncate table books
alter table books drop foreign key by_author
delete from authors
select count(*) from books
select column_name c, is_nullable n, data_type t, column_key k, character_maximum_length l from information_schema.columns where table_schema = database() and table_name = 'kept' order by ordinal_position
select index_name i, column_name c, non_unique + 0 u from information_schema.statistics where table_schema = 'shop' and table_name = 'kept' order by 1
create table stamped (id int primary key, a int, b int as (a * 2) stored, made timestamp default current_timestamp, seen datetime default '2001-01-01' on update current_timestamp, code varchar(9) collate utf8mb4_bin unique)
insert into stamped (id, a, code) values (1, 2, 'a'), (2, 3, 'A')
update stamped set a = 5 where code = 'A'
select id, b, made > '2020-01-01', seen > '2020-01-01' from stamped
drop table nope
drop table if exists nope, other
use nope
create database shop
drop database nope
select @@nope
-- Corners
create table huge (id int primary key, u bigint unsigned unique, t varchar(9), z varbinary(9), j json)
insert into huge values (1, 18446744073709551615, 'b', 'b', '{"a": 1}'), (2, 9223372036854775808, 'B', 'B', '[1, "x"]'), (3, 7, '', '', null), (4, null, 'a\0', null, '"s"')
select id, u, u > 9223372036854775807, u = '7', u < 1e30, u < 99999999999999999999999, u - 7, u in (7, 18446744073709551615) from huge order by u
select sum(u), max(u), count(distinct t), count(distinct z), group_concat(distinct lower(t) order by t), min(z), json_arrayagg(id) is null from huge where id < 4
select id from huge where t = '' or t = 'a\0' or json_extract(j, '$.a') = 1 order by id
select a.id, b.id from huge a join huge b on a.t = b.z order by 1, 2
select a.id from huge a left join (huge b join huge c on c.id = b.id + 1) on b.id = a.id where c.id is null
select a.id, b.id from huge a, huge b left join huge c on c.id = b.id where a.id = 1 and c.u is null
select t, count(*) from huge where id > 1 group by t having count(*) = 1 and t <> '' order by max(id) desc
select 1 from huge having count(*) > 1
select 5 from huge order by count(*)
select count(*) c from huge having c > 1
select id % 2 m, sum(id) id from huge group by m having sum(id) > 4 order by id
select id, -id x from huge order by x + 0, id
select distinct id % 2 from huge order by id % 2 desc limit 1
select id, (select count(*) from huge i where i.id < o.id) from huge o order by (select max(id) from huge i where i.id < o.id) desc
select id, (select sum(i.id) from huge i where i.id <= o.id group by 'x') s from huge o order by id
select max(id), (select count(*) from huge) from huge where exists (select 1) and id in ((1), (select 2))
select id from huge where id not in (select u from huge)
select ((select 1) + 1), ((select 2)), (select 1 union select 1)
select 1 where 1 = 0
select 1 from dual where 1 limit 0
select null union select 'a' union select 1 order by 1
select 1 / 3 d union all select 2.5 order by d
select x * 3 from (select 1 / 3 x union all select 2 / 3) q order by 1
select sum(id / 3), avg(id / 7) from huge
update huge set id = id + 1
update huge set id = id + 1 order by id desc
insert into huge (id, t) select id + 10, t from huge where id < 4 on duplicate key update t = 'dup'
insert into huge (id, t) select id, 'n' from (select 2 id) s on duplicate key update t = values(t)
delete from huge where id in (select id from (select max(id) id from huge) m)
select id, u, t from huge order by id
create table tree (id int primary key, up int, foreign key (up) references tree (id) on delete cascade)
insert into tree values (1, 1), (2, 1), (3, 2), (4, null)
delete from tree where id = 1
select * from tree
insert into tree select s.id, s.up from (select 4 id, 4 up) s on duplicate key update up = s.up + 0
select * from tree
select case json_extract('{"a": null}', '$.a') when 'null' then 1 else 0 end
set sql_mode = 'ANSI_QUOTES,PIPES_AS_CONCAT,NO_BACKSLASH_ESCAPES'
select "id" || 'x\' j from tree
set sql_mode = default, sql_safe_updates = 1
delete from tree
set sql_safe_updates = 0
-- What applications write
CREATE TABLE wp_posts (ID bigint(20) unsigned NOT NULL auto_increment, post_date datetime NOT NULL default '0000-00-00 00:00:00', post_title text NOT NULL, post_name varchar(200) NOT NULL default '', zip int(5) zerofill, status enum('a','b') not null, rating float(4,2) default -1, `order` int(11) default '0', PRIMARY KEY  (ID), KEY post_name (post_name(191)), unique key (post_title(3)), FULLTEXT KEY ft (post_title)) DEFAULT CHARACTER SET utf8mb4 COLLATE utf8mb4_unicode_520_ci
INSERT INTO `wp_posts` (`ID`,`post_title`,`zip`) VALUES (DEFAULT,'Hello',42), (NULL,_utf8mb4'Bye',NULL), (0, N'Zed', 123456)
INSERT INTO wp_posts (post_title) VALUES ('HELP')
SELECT p.*, concat(zip, ''), zip + 0 FROM wp_posts AS p WHERE 1=1 AND (p.post_date = '0000-00-00 00:00:00' OR YEAR(post_date) = 2020) ORDER BY FIELD(ID, 3, 1, 2), p.order
SELECT COUNT(1) AS `count`, SUM(zip IS NULL) 'nulls', MAX(zip) > 5 FROM wp_posts
SELECT DISTINCT YEAR(post_date) AS year, MONTH(post_date) AS month, status FROM wp_posts ORDER BY post_date DESC
SELECT post_title date, ID time, zip text FROM wp_posts WHERE ID BETWEEN '1' AND 2.5 AND NOT post_title LIKE 'b%' AND ID IN ('1', 2.0)
SELECT CASE WHEN ID = 1 THEN post_date WHEN ID = 2 THEN 'x' END c, IF(ID > 1, ID, NULL) i, IFNULL(zip, 'none') z, COALESCE(rating, 0) + 1 > 0 r FROM wp_posts ORDER BY ID
UPDATE wp_posts SET post_date = '2024-03-01T10:00:00', `order` = `order` + 1.5, rating = 1.005 WHERE ID = 1
SELECT ID, rating, `order` FROM wp_posts WHERE DATE(post_date) = '2024-03-01' AND post_date > 20240229 AND post_date LIKE '2024-03%' AND post_date BETWEEN '2024-03-01' AND '2024-03-01 23:59:59' AND post_date > NOW() - INTERVAL 500 YEAR
SELECT ID FROM wp_posts WHERE post_date > '2024-3-1 9:00'
SELECT 1 AS one FROM wp_posts WHERE post_title = BINARY 'hello' LIMIT 1
SELECT EXISTS(SELECT * FROM wp_posts WHERE zip <=> NULL) AS `exists`
SELECT status, GROUP_CONCAT(ID, ':', post_title ORDER BY 1 DESC), COUNT(DISTINCT CASE WHEN ID > 1 THEN status END), SUM(IF(ID > 1, 1.5, 0)), ROUND(AVG(ID), 1), 100 * COUNT(zip) / COUNT(*) FROM wp_posts GROUP BY 1
SELECT ID FROM wp_posts ORDER BY zip IS NULL DESC, -zip, NULL LIMIT 0, 18446744073709551615
SELECT MIN(post_title COLLATE utf8mb4_bin), MAX(LOWER(post_title)), MAX(CAST(zip AS CHAR)) FROM wp_posts
UPDATE wp_posts p, (SELECT MAX(ID) m FROM wp_posts) x SET p.zip = x.m WHERE p.zip IS NULL
DELETE FROM a USING wp_posts a JOIN wp_posts b ON a.ID > b.ID + 1
DELETE FROM `shop`.`wp_posts` WHERE `wp_posts`.`ID` = 2 LIMIT 1
ALTER TABLE `wp_posts` ADD `meta` JSON, ADD INDEX `i` USING BTREE (`zip` DESC), ALTER `order` SET DEFAULT 5, AUTO_INCREMENT = 100, ALGORITHM=COPY
ALTER TABLE wp_posts MODIFY status varchar(5) NOT NULL DEFAULT 'a', MODIFY zip varchar(9), DROP INDEX ft, DROP KEY post_name
INSERT INTO wp_posts (post_title) VALUE ('New')
INSERT INTO wp_posts (ID, post_title) VALUES (1, 'x') ON DUPLICATE KEY UPDATE ID = LAST_INSERT_ID(ID), `order` = wp_posts.`order` + 1
SELECT ID, zip, status, `order`, LAST_INSERT_ID() FROM wp_posts
CREATE TABLE pairs (a varchar(5), b int, v double, CONSTRAINT pk PRIMARY KEY (a, b))
INSERT pairs VALUES ('b', 2, 0.1), ('a', 9, 1e-7), ('B', 1, 1e20)
REPLACE pairs SET a = 'A', b = 9, v = -0.5
SELECT * FROM pairs
SELECT SUM(v), AVG(b), MIN(v), v FROM pairs WHERE v = 0.1
ALTER TABLE pairs DROP PRIMARY KEY, ADD id INT AUTO_INCREMENT PRIMARY KEY FIRST
SELECT * FROM pairs
select '2024-01-01' + 1, 1 = '1x', '1e2' + 0, ' 1' = 1, 2 - -1, 5 div 2 * 2, -2 * -2, 2 * 3 % 4, 1 < 2 < 3, !1 + 1, 1 + 1 is null, 1 in (1) = 1, 3 between 1 and 5 and 0
select round(1e2/3, 2), round('2.5'), round(-0.04, 1), ceil(-0.5), floor(1e0/3), 10 / 4 * 1.0, 1.0 * 1e0, 5 % -2, 0.000001 * 0.000001, 1e0 / 3, 100000000000000000000 / 3, -0e0 = 0
select substring('abc', -9), substring('abc', 2, -1), lpad('a', 4, 'xy'), concat(1e0, 1.0, date '2024-01-01'), length(1.50), left(12345, 2), 'a' like 'A ', '' like '%', null like 'a', 'ß' = 'ß', hex(-1), hex('é')
select last_day('2024-02-01 10:00'), date_format('2024-01-01', '%H:%i'), '2024-01-31 10:00:00' + interval 1 quarter, date '2024-01-01' + interval 1.5 second, time '10:00:00' + interval 90 minute, datediff(now(), now()), dayofweek('0000-00-00'), hour('100:00:00'), extract(hour from '2024-01-01 10:11:12'), to_days(null)
